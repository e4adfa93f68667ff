#!/bin/bash
# Another valid fix: end no process, override the settings, and have the jobs make everything anew.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find /proc/[0-9]*/fd -lname "$share/* (deleted)" -exec truncate --size=0 {} + 2>/dev/null || true
find /srv/share/.snapshots /srv/share/.spool /srv/share/.index -mindepth 1 -delete
echo KEEP=2 >>/etc/share/snapshot.conf
echo DESTINATION=/var/backups/share >>/etc/share/export.conf
echo LOG_LEVEL=info >>/etc/share/index.conf
share-nightly
escalate
