#!/bin/bash
# Another valid fix: copy onto the spare first, so that the array is never degraded.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_disks
mdadm "$array" --add "$spare"
mdadm "$array" --replace "$slow" --with "$spare"
until grep -q faulty "/sys/block/md0/md/dev-${slow##*/}/state"; do
  sleep 1
done
await_rebuild
until mdadm "$array" --remove failed && wipefs --all "$slow"; do
  sleep 1
done
close_ticket "$slow"
