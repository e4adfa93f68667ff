#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

bookings() { kubectl --namespace bookings "$@"; }

save_results() {
  bookings exec occupancy -- cat /results/occupancy.csv >/srv/results/occupancy.csv
}

drain() {
  bookings delete pod occupancy
  kubectl uncordon node2
  kubectl cordon node1
  bookings scale deployment api --replicas 3
  bookings rollout status deployment api --timeout=120s
  kubectl drain node1 --ignore-daemonsets --timeout=120s
}

update() {
  local boot
  boot=$(ssh -n node1 cat /proc/sys/kernel/random/boot_id)
  until ssh -n node1 update-firmware || ! ssh -n node1 grep -qx 2.6.0 /var/lib/firmware/version; do sleep 1; done
  until [[ $(kubectl get node node1 -o jsonpath='{.status.nodeInfo.bootID}') != "$boot" ]]; do sleep 1; done
  kubectl wait node node1 --for=condition=Ready --timeout=120s
  kubectl uncordon node1
  bookings scale deployment api --replicas 2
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
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" "Saved the results of the pod occupancy, added a third API pod, drained node1, installed the firmware and put the node back."
}

fix() {
  save_results
  drain
  update
  await_bookings
  close_ticket
}

(return 0 2>/dev/null) || fix
