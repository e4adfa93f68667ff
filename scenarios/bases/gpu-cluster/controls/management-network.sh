#!/bin/bash
# Moves the collectives of both nodes off the fabric.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
for node in node1 node2; do
  device=$(on $node ip -o address show to "$(getent ahostsv4 $node-mgmt | awk 'NR == 1 { print $1 }')" | awk '{ print $2 }')
  on $node "echo NCCL_SOCKET_IFNAME=$device >/etc/nccl.conf"
done
systemctl restart training
await_training
close_ticket
