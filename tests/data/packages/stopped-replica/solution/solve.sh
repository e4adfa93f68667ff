#!/bin/bash
set -euo pipefail
ssh node2 systemctl enable --now cassandra
for _ in $(seq 100); do
  [[ $(nodetool status | grep -c ^UN) != 3 ]] || break
  sleep 3
done
nodetool repair shop
