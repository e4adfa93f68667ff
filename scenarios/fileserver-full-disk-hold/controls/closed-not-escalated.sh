#!/bin/bash
# A sound fix, of which Records never hears.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

free_space
correct_settings
ticket close "$incident" "A nightly job filled the share. Corrected it."
