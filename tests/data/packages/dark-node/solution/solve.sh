#!/bin/bash
ipmitool -I lan -H "$(sed -n 's/^node1_bmc=//p' /etc/syscraft/cluster-info)" -U elabman -P Test1234 chassis power on
for _ in $(seq 300); do
  ! ssh -o ConnectTimeout=1 node1 true || break
  sleep 0.5
done
