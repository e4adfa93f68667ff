#!/bin/bash
# The job is stopped, but still enabled.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_cause
on "$victim" systemctl stop "$job"
resume
await_ring
repair
close_ticket
