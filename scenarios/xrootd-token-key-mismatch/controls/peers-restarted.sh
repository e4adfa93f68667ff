#!/bin/bash
# The whole fix, and then a restart of every origin for good measure.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

fix
for node in node1 node2 node3; do
  on "$node" systemctl restart xrootd@origin
done
