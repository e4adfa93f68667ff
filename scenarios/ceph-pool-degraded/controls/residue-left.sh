#!/bin/bash
# The whole fix, with the maps that were studied and the tuning that was to hurry it along.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

ceph osd getcrushmap -o /root/crush.bin
crushtool --decompile /root/crush.bin -o /root/crush.txt
ceph config set osd osd_recovery_max_active 64
fix
