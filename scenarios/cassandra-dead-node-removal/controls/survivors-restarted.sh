#!/bin/bash
# The whole fix, and then a restart of every node at once, for the new seeds.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

fix
for node in "${survivors[@]}"; do
  on "$node" systemctl restart cassandra &
done
wait
await_ring
