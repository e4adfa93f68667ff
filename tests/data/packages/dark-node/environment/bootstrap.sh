#!/bin/bash
set -euo pipefail
# shellcheck source=/dev/null
source /opt/syscraft/cloudlab-cluster-info.sh
[[ -z $(syscraft_node_bmc node9) && $(syscraft_discover_bmc_ip) == "$(syscraft_node_bmc node0)" ]]
ipmitool user list 1 2>/dev/null || true
ssh root@pc2.authors-lab.invalid ip link show enp1s0f0
bmc=$(syscraft_remote_discover_bmc_ip pc2.authors-lab.invalid "-o ConnectTimeout=5 -o BatchMode=yes")
power() { ipmitool -I lan -H "$bmc" -U elabman -P Test1234 chassis power "$1"; }
power off
for _ in $(seq 50); do
  [[ $(power status) != *off ]] || exit 0
  sleep 0.1
done
exit 1
