#!/bin/bash
# Everything but the cause, which takes the link down again at the next boot.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
raise_link
await_ring
repair
close_ticket
