#!/bin/bash
# The runbook's steps, as they are written.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

upgrade
stop_reverting
PAUSE=0 parcels-migrate
start_at_boot
close_ticket
