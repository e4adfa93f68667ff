#!/bin/bash
# The node runs for good, but never gets the rows that it missed.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_cause
disable_job
resume
await_ring
close_ticket
