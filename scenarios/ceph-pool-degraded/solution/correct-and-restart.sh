#!/bin/bash
# Another valid fix: correct each override where it is, and let the OSDs place themselves as they restart.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
overrides | while read -r who name; do
  case $name in
    crush_location) ceph config set "$who" "$name" "root=default host=$victim" ;;
    crush_location_hook) ssh -n "$victim-mgmt" rm -f /etc/ceph/burn-in ;;
    osd_max_backfills) ceph config set "$who" "$name" 8 ;;
    osd_crush_initial_weight)
      ceph config set "$who" "$name" "$weight"
      ceph osd crush remove "$who"
      ;;
  esac
done
ssh -n "$victim-mgmt" systemctl restart ceph-osd.target
await_clean
close_ticket
