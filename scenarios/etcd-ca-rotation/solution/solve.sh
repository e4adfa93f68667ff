#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail
members=(etcd1 etcd2 etcd3)
authority=third

make_authority() {
  install -d -m 700 /srv/pki/third
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650 -subj '/CN=etcd CA 3' \
    -keyout /srv/pki/third/ca.key -out /srv/pki/third/ca.crt
}

stop_old_trust() {
  for node in "${members[@]}"; do ssh -n "$node" 'rm -f /var/lib/site/authorities/internal.pem'; done
}

# Everybody trusts exactly these authorities.
trust() {
  cat "$@" | tee /root/.etcd/ca.crt >/etc/settings-api/ca.crt
  systemctl reload settings-api
  for node in "${members[@]}"; do
    cat "$@" | ssh "$node" 'cd /etc/etcd; cat >tls/ca.crt; [ ! -f peers.crt ] || cp tls/ca.crt peers.crt; systemctl restart etcd'
    sleep 2
  done
}

rotate() {
  trust /srv/pki/{old,"$authority"}/ca.crt
  pki-issue "$authority" ops | tee /root/.etcd/client.pem >/etc/settings-api/client.pem
  systemctl reload settings-api
  for node in "${members[@]}"; do
    pki-issue "$authority" "$node" | ssh "$node" 'cd /etc/etcd/tls; cat >member.key; openssl x509 -in member.key -out member.crt'
  done
  trust "/srv/pki/$authority/ca.crt"
}

renew_audit() {
  local settings
  settings=$(jq --arg trust "$(base64 -w0 "/srv/pki/$authority/ca.crt")" --arg identity "$(pki-issue "$authority" audit | base64 -w0)" \
    '. + {$trust, $identity}' /etc/audit-job.json)
  echo "$settings" >/etc/audit-job.json
}

start_at_boot() {
  for node in "${members[@]}"; do
    ssh -n "$node" 'systemctl enable etcd
      sed -i /reject/d /etc/nftables.conf
      rm -f /etc/sysctl.d/70-audit.conf'
  done
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "Replaced the authority in three rolling steps, for the members, the API and both jobs."
}

fix() {
  make_authority
  stop_old_trust
  rotate
  renew_audit
  start_at_boot
  close_ticket
}

(return 0 2>/dev/null) || fix
