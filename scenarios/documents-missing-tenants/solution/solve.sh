#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail
here=$(dirname "$0")/../solution

empty_the_queue() { ssh -n files ': >/var/lib/purge/queue'; }

drop_the_job() { ssh -n files 'rm /var/lib/site/unfinished/*'; }

restore() { python3 "$here/restore.py" "${option:-}" | ssh files 'runuser -u www-data -- tar -xC /srv/documents'; }

start_at_boot() {
  ssh -n files 'systemctl enable nginx
    sed -i /reject/d /etc/nftables.conf
    [ ! -L /var/log/nginx ] || stat -c "d %n %a %U %G" /run/log/nginx >/etc/tmpfiles.d/logs.conf'
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "A purge of folders removed whole tenants. Rebuilt them from the full backup and the request log, and stopped the purge."
}

fix() {
  empty_the_queue
  drop_the_job
  restore
  start_at_boot
  close_ticket
}

(return 0 2>/dev/null) || fix
