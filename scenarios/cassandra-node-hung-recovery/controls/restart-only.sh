#!/bin/bash
# A restart cures a hang, for a few seconds.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_cause
on "$victim" systemctl restart cassandra
close_ticket
# So that the first gate always finds the same state.
await on "$victim" pgrep --runstates T --uid cassandra
