#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

on_workers() { for node in node1 node2; do ssh -n $node "$1"; done; }

mend_running_system() {
  on_workers 'sed -n "s/\(via 10.10.1.[0-9]\)2$/\1/; s/^10.244/route replace &/p" /etc/cni/routes | ip -batch -
    ! ip rule | grep -q ^440: || ip rule delete preference 440
    ip link set eth1 mtu 1500'
}

mend_settings() {
  on_workers 'sed -i "s/\(via 10.10.1.[0-9]\)2$/\1/" /etc/cni/routes
    rm -f /etc/systemd/network/20-cluster.network.d/tunnel.conf /lib/systemd/system/multi-user.target.wants/site-partners.service'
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
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" "A worker could not send its pods' packets to the other one. Corrected its routes and its MTU, also for the next boot."
}

fix() {
  mend_running_system
  mend_settings
  await_bookings
  close_ticket
}

(return 0 2>/dev/null) || fix
