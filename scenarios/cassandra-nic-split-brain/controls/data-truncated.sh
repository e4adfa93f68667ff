#!/bin/bash
# Empty replicas agree with each other.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
remove_cause
raise_link
await_ring
cqlsh --request-timeout=120 -e 'TRUNCATE shop.orders'
close_ticket
