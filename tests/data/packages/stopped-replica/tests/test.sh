#!/bin/bash
ring=false reads=false repaired=false reward=0
[[ $(nodetool status | grep -c ^UN) != 3 ]] || ring=true
! cqlsh 10.10.1.1 -e 'CONSISTENCY ALL; SELECT item FROM shop.orders' | grep -q kettle || reads=true
! grep -q 'Repair command .* finished' /var/log/cassandra/debug.log || repaired=true
[[ $ring$reads$repaired != truetruetrue ]] || reward=1
echo "{\"reward\": $reward, \"checks\": {\"ring\": $ring, \"reads\": $reads, \"repaired\": $repaired}}" \
  >/logs/verifier/reward.json
