#!/bin/bash
# The runbook's way: the newest dump, and the logs since then.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

stop_refresh
keep_over_reboots
dump=-1 restore
mend_backups
start_at_boot
close_ticket
