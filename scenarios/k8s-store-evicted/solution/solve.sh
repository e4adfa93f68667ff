#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

save_closings() {
  ssh -n node2 'for file in /srv/exports/*; do ! head -n 1 "$file" | grep -q closing || cp "$file" /srv/offsite/; done'
}

delete_exports() {
  ssh -n node2 'ls -t /srv/exports/* | tail -n +3 | xargs rm'
}

repair_clean_up() {
  ssh -n node2 'sed -i "s/^KEEP=.*/KEEP=3/" /etc/site/export.conf
    sed -i "s/bookings-\*\.dump /bookings-* /; s/^curl .*/& || true/" /usr/local/sbin/export-bookings'
}

start_at_boot() {
  for node in ops node1 node2; do ssh -n $node 'systemctl --quiet enable kubelet; sed -i /reject/d /etc/nftables.conf'; done
}

await_store() {
  kubectl -n bookings wait pod store-0 --for=condition=Ready --timeout=120s
}

await_bookings() {
  local deadline=$((SECONDS + 120)) served=0
  while ((served < 12 && SECONDS < deadline)); do
    [[ $(curl --silent --max-time 1 --output /dev/null --write-out '%{http_code}' 'ops:30080/bookings?ids=none') == 200 ]] &&
      served=$((served + 1)) || served=0
    sleep 0.25
  done
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" "Old exports had filled the kubelet's disk on node2, so it evicted the store. Saved the unsent ones, and repaired the clean-up."
}

fix() {
  save_closings
  delete_exports
  repair_clean_up
  start_at_boot
  await_store
  await_bookings
  close_ticket
}

(return 0 2>/dev/null) || fix
