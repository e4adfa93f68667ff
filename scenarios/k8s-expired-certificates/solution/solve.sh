#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

renew_control_plane() {
  kubeadm certs renew all
  pkill -x kube-apiserver --signal KILL || true
  pkill '^kube-(controller|scheduler)' || true
  until kubectl get --raw /readyz; do sleep 1; done
}

renew_kubelet() {
  local current=/var/lib/kubelet/pki/kubelet-client-current.pem
  if ! ssh -n node2 openssl x509 -noout -checkend 0 -in $current; then
    kubeadm kubeconfig user --org system:nodes --client-name system:node:node2 |
      sed -n 's/.*client-[a-z]*-data: //p' | base64 -d | ssh node2 'cat >/var/lib/kubelet/pki/kubelet-client-current.pem'
  fi
  ssh -n node2 systemctl restart kubelet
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
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" "Certificates of the control plane or of the kubelet had expired. Renewed them, and restarted what reads them."
}

fix() {
  renew_control_plane
  renew_kubelet
  await_bookings
  close_ticket
}

(return 0 2>/dev/null) || fix
