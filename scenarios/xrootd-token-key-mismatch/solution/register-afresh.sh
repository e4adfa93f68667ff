#!/bin/bash
# Another valid fix: a fresh key under a new id, a new registration, and restarts.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
ssh "$victim-mgmt" bash -es "$namespace" <<'REMOTE'
sed -i -e 's|^key_file = .*|key_file = /var/lib/token-issuer/issuer.pem|' -e "s/^key_id = .*/key_id = $1-3/" \
  /etc/token-issuer.conf
[[ ! -e /usr/local/sbin/origin-firstboot ]] || touch /var/lib/origin-firstboot.done
token-issuer new-key
REMOTE
registry delete "$namespace"
on "$victim" token-issuer public-key | registry register "$namespace" "$victim"
registry approve "$namespace"
forget_keys
on "$victim" systemctl restart token-issuer xrootd@origin
systemctl restart xrootd@cache
await_retrieval
close_ticket
