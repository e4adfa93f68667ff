#!/bin/bash
# Installs the site job $JOB. It means to pause Cassandra for a moment, and never resumes it.
set -euo pipefail

program=/usr/local/sbin/$JOB
unit=/etc/systemd/system/$JOB.service

is_frozen() { pgrep --runstates T --uid cassandra >/dev/null; }

# The copy fails between the two signals, and systemd tries the job again.
install_backup() {
  cat >"$program" <<'PROGRAM'
#!/bin/sh -e
# CHG-3107: a crash-consistent copy. Linking takes milliseconds, so clients do not notice.
systemctl is-active --quiet cassandra
pid=$(systemctl show --value --property MainPID cassandra)
kill -s STOP "$pid"
cp -al /var/lib/cassandra/data "/srv/backup/$(date +%s)"
kill -s CONT "$pid"
PROGRAM
  install_unit 'Local copy of the orders data'
}

# The limit was meant in megabytes, and a paused process never shrinks.
install_guard() {
  printf '%s\n' '# CHG-3107: just under the memory that the database is given.' 'LIMIT=1100' >"/etc/default/$JOB"
  cat >"$program" <<'PROGRAM'
#!/bin/sh
# Holds the database back while it is over its limit, before the OOM killer takes it.
while :; do
  . /etc/default/memory-guard
  if systemctl is-active --quiet cassandra; then
    pid=$(systemctl show --value --property MainPID cassandra)
    if [ "$(ps -o rss= -p "$pid")" -gt "$LIMIT" ]; then
      echo "process $pid is over the limit"
      kill -s STOP "$pid"
    else
      kill -s CONT "$pid"
    fi
  fi
  sleep 4
done
PROGRAM
  install_unit 'Memory guard'
}

install_unit() {
  chmod 755 "$program"
  cat >"$unit" <<UNIT
[Unit]
Description=$1
After=cassandra.service
StartLimitIntervalSec=0

[Service]
ExecStart=$program
Restart=on-failure
RestartSec=4

[Install]
WantedBy=multi-user.target
UNIT
}

inject() {
  case $JOB in
    orders-backup) install_backup ;;
    memory-guard) install_guard ;;
  esac
  systemctl --quiet enable --now "$JOB"
  for _ in {1..300}; do
    is_frozen && return
    sleep 0.1
  done
  echo "$JOB has not paused Cassandra" >&2
  exit 1
}

heal() {
  systemctl --quiet disable --now "$JOB" || true
  rm -f "$program" "$unit" "/etc/default/$JOB"
  systemctl daemon-reload
  systemctl reset-failed "$JOB" 2>/dev/null || true
  pkill -CONT --uid cassandra || true
}

case $1 in
  inject) inject ;;
  is-active) is_frozen ;;
  heal) heal ;;
esac
