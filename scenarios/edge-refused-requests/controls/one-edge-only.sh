#!/bin/bash
# Customers are served, and edge1 still cannot take over.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

limit_per_customer
correct_the_bans
start_at_boot
close_ticket
