#!/bin/bash
# The bookings are right, and the next reboot cuts the shipper off.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

empty_the_queue
book_what_is_missing
close_ticket
