#!/bin/bash
# The whole rotation, to the authority that the handover names.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

authority=new
stop_old_trust
rotate
renew_audit
start_at_boot
close_ticket
