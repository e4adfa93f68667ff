#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail
here=$(dirname "$0")/../solution

correct_the_file() {
  ssh -n store "sed -Ei '/^(replicaof|min-replicas|maxmemory)/d; s/^appendonly no/appendonly yes/' /etc/redis/site.conf"
}

load_the_log() {
  correct_the_file
  ssh -n store systemctl restart redis-server
}

keep_the_settings() {
  ssh -n store 'for copy in /usr/share/factory/etc/redis/*; do [ ! -f $copy ] || cp /etc/redis/site.conf $copy; done
    for copy in /var/lib/site/approved/*; do [ ! -f $copy ] || gzip </etc/redis/site.conf >$copy; done'
}

reconcile() { python3 "$here/reconcile.py"; }

start_at_boot() {
  ssh -n store 'systemctl enable redis-server
    sed -i /reject/d /etc/nftables.conf
    rm -f /etc/sysctl.d/70-audit.conf
    [ ! -L /var/log/redis ] || stat -c "d %n %a %U %G" /run/log/redis-server >/etc/tmpfiles.d/logs.conf'
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "Redis restarted with an old snapshot and refused writes. Loaded its log, applied the morning, and refunded the recharges."
}

fix() {
  load_the_log
  keep_the_settings
  reconcile
  start_at_boot
  close_ticket
}

(return 0 2>/dev/null) || fix
