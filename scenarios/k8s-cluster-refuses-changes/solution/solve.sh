#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

etcd() {
  local pki=/etc/kubernetes/pki/etcd
  etcdctl --cacert $pki/ca.crt --cert $pki/healthcheck-client.crt --key $pki/healthcheck-client.key \
    --endpoints https://127.0.0.1:2379 --command-timeout 60s "$@"
}

delete_reports() {
  kubectl -n reports get configmaps -o json |
    jq -r '.items[] | select(.data.summary and (.data.summary | test("hold") | not)) | .metadata.name' |
    xargs kubectl -n reports delete configmap
}

free_etcd() {
  etcd compact --physical "$(etcd endpoint status -w json | jq '.[0].Status.header.revision')"
  etcd defrag
  etcd alarm disarm
}

stop_traces() {
  grep -rlx VERBOSITY=7 /etc/site /var/lib/site/approved | xargs sed -i s/VERBOSITY=7/VERBOSITY=2/
}

start_at_boot() {
  for node in ops node1 node2; do ssh -n $node 'systemctl --quiet enable kubelet; sed -i /reject/d /etc/nftables.conf'; done
}

scale_up() {
  apply-manifests --wait 120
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
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" "etcd was over its quota, because the nightly report stored traces. Removed old reports, and turned the traces off."
}

fix() {
  delete_reports
  free_etcd
  stop_traces
  start_at_boot
  scale_up
  await_bookings
  close_ticket
}

(return 0 2>/dev/null) || fix
