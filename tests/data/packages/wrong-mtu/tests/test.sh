#!/bin/bash
good=0 checks=()
for node in "$(hostname)" storage-backend-1; do
  passed=false
  links=$(ssh "$node" ip -o link | grep -v LOOPBACK | grep -o 'mtu [0-9]*')
  network=$(ssh "$node" ip route | cut -d ' ' -f 1)
  [[ $links != "mtu 1500" || $network != 192.168.77.0/26 ]] || passed=true good=$((good + 1))
  checks+=("{\"name\": \"$node\", \"passed\": $passed, \"scored\": true}")
done
(
  IFS=,
  echo "{\"reward\": $((good / 2)), \"score\": $good, \"max_score\": 2, \"checks\": [${checks[*]}]}"
) >/logs/verifier/reward.json
