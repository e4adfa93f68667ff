#!/bin/bash
# The base image masks the system's own timers. A task's scripts expect them as on a stock system: enabled and
# active. So they get a schedule that no trial reaches, and a task's own drop-in can add another.
set -euo pipefail

for timer in apt-daily apt-daily-upgrade dpkg-db-backup e2scrub_all fstrim systemd-tmpfiles-clean; do
  unit=/etc/systemd/system/$timer.timer
  [[ $(readlink "$unit") == /dev/null ]] || continue
  rm "$unit"
  printf '[Timer]\nOnCalendar=\nOnActiveSec=30d\nPersistent=false\n' |
    install -D -m 644 /dev/stdin "$unit.d/00-schedule.conf"
done
systemctl daemon-reload
systemctl start timers.target
