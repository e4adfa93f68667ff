#!/bin/bash
# Room for today, and the same page again in a week.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

free_space
escalate
