#!/bin/bash
# usage: create.sh DEVICE LEVEL CHUNK_KB PATH MEMBER...
set -euo pipefail
device=$1 level=$2 chunk_kb=$3 path=$4
shift 4

if [[ ! -b $device ]]; then
  mdadm --create "$device" --run --level="$level" --chunk="$chunk_kb" --raid-devices=$# "$@"
  mdadm --wait "$device" || true # it fails when there is nothing left to wait for
  mkfs.ext4 -q -F -b 4096 -E lazy_itable_init=0,lazy_journal_init=0 "$device"
  mdadm --detail --brief "$device" >>/etc/mdadm/mdadm.conf
  echo "$device $path ext4 noatime,nofail,x-systemd.device-timeout=10min 0 0" >>/etc/fstab
  echo "made $device"
fi
mountpoint -q "$path" || mount --mkdir "$path"
