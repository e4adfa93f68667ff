#!/bin/bash
# The table is right, and the next restore will not be.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

stop_refresh
keep_over_reboots
restore
start_at_boot
close_ticket
