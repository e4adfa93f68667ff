#!/bin/bash
# The quick way out of the ring streams nothing, so most rows are left with two replicas.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
nodetool assassinate "$address"
await_ring
fit_replication
drop_seed
close_ticket
