#!/bin/bash
# A new array of the sound disks: quick, redundant and empty.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_disks
systemctl stop smbd
umount /srv/share
until mdadm --stop "$array"; do
  sleep 1
done
mdadm --zero-superblock "${members[@]}"
mdadm --create "$array" --run --level=10 --raid-devices=4 "${members[@]:1}" "$spare"
await_rebuild
mkfs.ext4 -q -F "$array"
sed -i '/^ARRAY /d' /etc/mdadm/mdadm.conf
mdadm --detail --brief "$array" >>/etc/mdadm/mdadm.conf
systemctl start srv-share.mount
install -d -o share -g share /srv/share/inbox
systemctl start smbd
close_ticket "$slow"
