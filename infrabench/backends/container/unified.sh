#!/bin/sh
# Runs before boot.sh, in a new cgroup namespace. It gives a node of a hybrid host only the cgroup v2 hierarchy.
set -e
if grep -q '^0::' /proc/self/cgroup; then
  umount --recursive /sys/fs/cgroup
  mount -t cgroup2 -o nosuid,nodev,noexec cgroup2 /sys/fs/cgroup
fi
exec "$@"
