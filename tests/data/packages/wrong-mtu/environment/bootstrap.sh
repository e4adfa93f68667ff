#!/bin/bash
set -euo pipefail
address=$(sed -n 's/^storage-backend-1=//p' /etc/syscraft/cluster-info)
nic=$(ssh "root@$address" ip -br route | cut -d ' ' -f 3)
ssh "root@$address" ip link set "$nic" mtu 1280
