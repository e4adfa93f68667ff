#!/bin/bash
# Corrects the file, and leaves the node drained.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
restore_gres
close_ticket
