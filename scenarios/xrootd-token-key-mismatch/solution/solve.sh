#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

on() {
  local node=$1
  shift
  ssh -n "$node-mgmt" "$@"
}

registered_keys() {
  registry show "$1" | awk '$1 == "key" { print $NF }'
}

# Sets $victim and its $namespace: the origin that signs with a key other than its $old_key in the registry.
find_victim() {
  while read -r namespace victim _; do
    old_key=$(registered_keys "$namespace")
    if [[ $old_key != "$(on "$victim" token-issuer fingerprint)" ]]; then
      echo "$victim no longer has the key that is registered for /$namespace"
      return
    fi
  done < <(registry list)
  return 1
}

keep_key_through_reboots() {
  ssh "$victim-mgmt" bash -es <<'REMOTE'
key=$(sed -n 's/^key_file = //p' /etc/token-issuer.conf)
if [[ $key == /run/* ]]; then
  mv "$key" /var/lib/token-issuer/issuer.pem
  sed -i 's|^key_file = .*|key_file = /var/lib/token-issuer/issuer.pem|' /etc/token-issuer.conf
else
  systemctl disable origin-firstboot.service
  systemctl reset-failed origin-firstboot.service
fi
REMOTE
}

add_key() {
  on "$victim" token-issuer public-key | registry add-key "$1"
}

replace_key() {
  add_key "$namespace"
  registry remove-key "$namespace" "$old_key"
}

forget_keys() {
  rm -rf /run/xrootd/scitokens
  on "$victim" rm -rf /run/xrootd/scitokens
}

await_retrieval() {
  until fed-get "/$namespace/README"; do sleep 1; done
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "The reinstall gave $victim a new signing key, and another at each boot. Made it last, and registered it in place of the old one."
}

fix() {
  find_victim
  keep_key_through_reboots
  replace_key
  forget_keys
  await_retrieval
  close_ticket
}

(return 0 2>/dev/null) || fix
