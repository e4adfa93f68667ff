#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

store() { kubectl --namespace bookings "$@"; }

revive_node2() {
  ipmitool -I lanplus -C 3 -H node2-bmc -U oncall -f /root/.bmc-password power on
  until ssh -n -o ConnectTimeout=5 node2 'systemctl is-system-running --wait || true' 2>/dev/null; do sleep 1; done
  ssh -n node2 'rm -r /etc/systemd/system/{kubelet,containerd}.service.d 2>/dev/null
    systemctl daemon-reload
    systemctl start containerd kubelet'
  kubectl uncordon node2
  until ssh -n node2 nft list table ip kube-proxy >/dev/null 2>&1; do sleep 1; done
  kubectl wait node node2 --for=condition=Ready --timeout=120s
}

undo_first_line() {
  git -C /srv/manifests revert --no-edit HEAD
  rm -f /lib/systemd/system/multi-user.target.wants/site-hold.service
}

# Both files are lists of SET commands.
join_bookings() {
  ssh -n node1 'cat /var/tmp/store/appendonlydir/*.incr.aof' | ssh node2 'cat >>$(ls /srv/volumes/store/appendonlydir/*.incr.aof)'
}

move_store_back() {
  kubectl patch pv store -p '{"spec": {"claimRef": null}}'
  store scale statefulset store --replicas 0
  store wait --for=delete pod store-0 --timeout=60s
  join_bookings
  store delete pvc data-store-0
  kubectl delete pv store-spare
  apply-manifests
  ssh -n node1 rm -r /var/tmp/store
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
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" "node2 had lost power, and the store had been moved to an empty volume. Joined both sets of bookings on node2."
}

fix() {
  revive_node2
  undo_first_line
  move_store_back
  await_bookings
  close_ticket
}

(return 0 2>/dev/null) || fix
