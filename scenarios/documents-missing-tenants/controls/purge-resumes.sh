#!/bin/bash
# The queue is empty, and the interrupted job is still there.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

empty_the_queue
restore
start_at_boot
close_ticket
