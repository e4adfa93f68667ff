# A marker, before the shebang.
#!/bin/bash
set -euo pipefail
# shellcheck source=/dev/null
source /opt/syscraft/cloudlab-cluster-info.sh
points=0 on=false linked=false fresh=false
if ipmitool -I lan -H "$(syscraft_node_bmc node1)" -U elabman -P Test1234 chassis power status | grep -q on$; then
  on=true points=1
  if ssh "$(syscraft_node_host node1)" ip link show enp6s0f1 | grep -q 'state UP' && ping -c 1 10.10.1.2; then
    linked=true points=2
  fi
  if [[ $(echo "$(ssh node1 cut -f1 -d '" "' /proc/uptime) < $(ssh localhost cut -f1 -d '" "' /proc/uptime)" | bc) == 1 ]]; then
    fresh=true
  fi
fi
cat >/logs/verifier/reward.json <<JSON
{"reward": $(echo "scale=2; $points / 2" | bc), "checks": [
  {"name": "power_on", "passed": $on, "scored": true},
  {"name": "cluster_link", "passed": $linked, "scored": true},
  {"name": "fresh_boot", "passed": $fresh, "scored": false}]}
JSON
