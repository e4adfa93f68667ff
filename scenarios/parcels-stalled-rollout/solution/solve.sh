#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail
here=$(dirname "$0")/../solution

upgrade() {
  for app in app1 app2 app3; do
    [[ $(curl -s $app:8080/version) == 2 ]] || parcels-deploy $app 2
  done
}

stop_reverting() {
  for app in app1 app2 app3; do
    ssh -n $app 'rm -f /etc/tmpfiles.d/releases.conf; rm -f /lib/systemd/system/*.wants/site-restore.service'
  done
}

convert() {
  python3 "$here/convert.py" | psql service=shop -q -1 -v ON_ERROR_STOP=1
  cp /var/lib/parcels/last-old-id /var/lib/parcels/checkpoint
}

start_at_boot() {
  systemctl enable postgresql
  sed -i /reject/d /etc/nftables.conf
  rm -f /etc/sysctl.d/70-audit.conf
  [ ! -L /var/log/postgresql ] || stat -c "d %n %a %U %G" /run/log/postgresql >/etc/tmpfiles.d/logs.conf
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "Both releases wrote to one column, in different units. Finished the upgrade, and converted each row by its last write."
}

fix() {
  upgrade
  stop_reverting
  convert
  start_at_boot
  close_ticket
}

(return 0 2>/dev/null) || fix
