#!/bin/bash
# Nothing shows as down or waiting once the node is out of the partition and the queue is empty.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

diagnose
sed -i "s/Nodes: .*/Nodes: $(printf '%s\n' node1 node2 | grep -vx "$victim")/" data/common.yaml
publish "Take $victim out of the batch partition"
scancel --state=PENDING --partition=batch || true
close_ticket
