#!/bin/bash
# Only the clients that the ticket names.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

stop_old_trust
make_authority
rotate
start_at_boot
close_ticket
