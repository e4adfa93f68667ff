#!/bin/bash
# usage: destroy.sh DEVICE PATH DISK...
set -euo pipefail
device=$1 path=$2
shift 2

if mountpoint -q "$path"; then
  umount --lazy "$path"
fi
if [[ -b $device ]]; then
  mdadm --stop "$device"
fi
for disk; do
  if mdadm --examine "$disk" &>/dev/null; then
    mdadm --zero-superblock "$disk"
  fi
done
sed -i "\|^$device $path |d" /etc/fstab
sed -i "\|^ARRAY $device |d" /etc/mdadm/mdadm.conf
