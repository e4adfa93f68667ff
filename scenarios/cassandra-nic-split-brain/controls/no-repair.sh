#!/bin/bash
# The link is back for good, but the replica never gets the rows that it missed.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
remove_cause
raise_link
await_ring
close_ticket
