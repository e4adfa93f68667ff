#!/bin/bash
# Usage: make.sh PATH SIZE_MB INODES IMAGE. A container's volume is there already, made from outside.
set -euo pipefail
path=$1 size_mb=$2 inodes=$3 image=$4

mountpoint -q "$path" && exit
mkdir -p "${image%/*}" "$path"
if [[ $(ls -A "$path") ]]; then
  echo "$path is not empty; give the volume a new folder" >&2
  exit 1
fi
truncate --size "${size_mb}M" "$image"
mkfs.ext4 -q -F -m 0 -b 4096 -N "$inodes" "$image"
echo "$image $path ext4 loop,nosuid,nodev 0 0" >>/etc/fstab
systemctl daemon-reload
mount "$path"
echo made
