#!/bin/bash
# Everything but the reason why first line had to help after the last boot.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

limit_per_customer
correct_the_bans
restore_edge1
close_ticket
