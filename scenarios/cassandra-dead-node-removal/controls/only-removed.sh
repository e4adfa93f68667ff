#!/bin/bash
# All green in nodetool status. One keyspace still wants four replicas, and the dead node is a seed.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
nodetool removenode "$host_id"
await_ring
repair
close_ticket
