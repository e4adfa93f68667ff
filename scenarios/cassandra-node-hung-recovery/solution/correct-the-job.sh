#!/bin/bash
# Another valid fix: keep the job but make it work, and restart Cassandra in place of a signal.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_cause
case $job in
  memory-guard.service) on "$victim" "sed -i 's/^LIMIT=.*/LIMIT=$((1100 * 1024))/' /etc/default/memory-guard" ;;
  orders-backup.service) on "$victim" mkdir /srv/backup ;;
esac
on "$victim" systemctl restart cassandra
await_ring
repair
close_ticket
