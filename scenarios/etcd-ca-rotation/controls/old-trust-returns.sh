#!/bin/bash
# The whole rotation, which a job of the site then undoes.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

make_authority
rotate
renew_audit
start_at_boot
close_ticket
