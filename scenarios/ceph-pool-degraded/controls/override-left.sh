#!/bin/bash
# The CRUSH map and the running daemons are right, until the OSDs next read their settings.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
place_osds
for osd in "${osds[@]}"; do
  ceph tell "osd.$osd" config set osd_max_backfills 8
done
await_clean
close_ticket
