#!/bin/bash
# Usage: remove.sh PATH IMAGE
set -euo pipefail
path=$1 image=$2

[[ -e $image ]] || exit 0
# Lazily, because the roles that use it are reset after this one.
! mountpoint -q "$path" || umount --lazy "$path"
sed -i "\\|^$image |d" /etc/fstab
systemctl daemon-reload
rm "$image"
rmdir --ignore-fail-on-non-empty "${image%/*}" "$path"
echo removed
