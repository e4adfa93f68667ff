#!/bin/bash
# The whole change, and then a restart of each node in turn, for the new seeds.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

fix
for node in "${survivors[@]}"; do
  on "$node" systemctl restart cassandra
done
