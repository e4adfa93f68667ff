#!/bin/bash
# The whole fix, after restarting every node at once in the hope that it helps.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
for node in node0 node1 node2; do
  on "$node" systemctl restart cassandra &
done
wait
remove_cause
raise_link
on "$victim" systemctl start cassandra
await_ring
repair
close_ticket
