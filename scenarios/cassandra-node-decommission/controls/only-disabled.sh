#!/bin/bash
# Disabled is not enough: at its next boot the emptied node starts, and rejoins.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

read_ticket
fit_replication
leave_ring
stop_service
wipe_data
drop_seed
drop_from_host_lists
close_ticket
