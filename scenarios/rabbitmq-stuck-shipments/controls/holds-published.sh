#!/bin/bash
# The bookings are right, until the daily job publishes the orders that are on hold.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

empty_the_queue
python3 "$here/book.py"
keep_the_link
close_ticket
