#!/bin/bash
address=$(sed -n "s/^$(hostname)=//p" /etc/syscraft/cluster-info)
active=false serves=false reward=0
if systemctl -q is-active status-page; then
  active=true
  page=$(curl -s --retry 60 --retry-delay 1 --retry-connrefused "$address:8080")
  [[ $page != "ok from $address" ]] || serves=true reward=1
fi
echo "{\"reward\": $reward, \"checks\": {\"active\": $active, \"serves\": $serves}}" >/logs/verifier/reward.json
