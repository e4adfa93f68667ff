#!/bin/bash
# The right limit, in a file that the site writes again.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

shed_load
unpin
credit
start_at_boot
close_ticket
