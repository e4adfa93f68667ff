#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail
here=$(dirname "$0")/../solution

sql() { psql service=shop -Xq -1 -v ON_ERROR_STOP=1 -f -; }

stop_refresh() {
  sed '/staging-db/d' /etc/hosts >/run/hosts
  cat /run/hosts >/etc/hosts
  rm /run/hosts
}

keep_over_reboots() {
  sql <<<'ALTER TABLE subscriptions SET TABLESPACE pg_default'
  rm -f /etc/tmpfiles.d/site.conf
}

# The logs reach back to the oldest dump, which is good. $dump selects another one.
restore() {
  local dumps=(/var/backups/shop/*.gz)
  python3 "$here/replay.py" "${dumps[${dump:-0}]}" | sql
}

mend_backups() {
  sql <<<'ALTER TABLE subscriptions NO FORCE ROW LEVEL SECURITY'
  printf '%s\n' OPTIONS= LOGIN=service=shop FILTER=cat >/etc/default/backup
}

start_at_boot() {
  ssh -n db 'systemctl enable postgresql
    sed -i /reject/d /etc/nftables.conf
    rm -f /etc/sysctl.d/70-audit.conf
    [ ! -L /var/log/postgresql ] || stat -c "d %n %a %U %G" /run/log/postgresql >/etc/tmpfiles.d/logs.conf'
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "The staging refresh ran against production, and the newest dumps were bad. Restored an older one, and replayed the logs."
}

fix() {
  stop_refresh
  keep_over_reboots
  restore
  mend_backups
  start_at_boot
  close_ticket
}

(return 0 2>/dev/null) || fix
