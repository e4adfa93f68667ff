#!/bin/sh
# A container shares the host's boot id and uptime. A node that has just booted must not.
cat /proc/sys/kernel/random/uuid >/run/.boot_id && mount --bind /run/.boot_id /proc/sys/kernel/random/boot_id
umount /etc/hostname # podman's own, which the node could not edit
read -r uptime _ </proc/uptime
if unshare --time true 2>/dev/null; then
  exec unshare --time --boottime "-${uptime%.*}" /sbin/init
fi
exec /sbin/init
