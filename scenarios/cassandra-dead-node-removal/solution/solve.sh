#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

on() {
  local node=$1
  shift
  ssh -n "$node-mgmt" "$@"
}

cql() {
  cqlsh --connect-timeout=60 --request-timeout=120 "$@"
}

await() {
  local deadline=$((SECONDS + 300))
  until "$@" &>/dev/null; do
    if ((SECONDS > deadline)); then
      echo "gave up waiting for: $*" >&2
      return 1
    fi
    sleep 1
  done
}

# Sets the $victim with its $address and $host_id, and the $survivors.
find_victim() {
  local ring
  ring=$(nodetool status)
  read -r address host_id < <(awk '$1 == "DN" { print $2, $(NF - 1) }' <<<"$ring")
  victim=$(getent hosts "$address" | awk '{ print $2 }')
  mapfile -t survivors < <(awk '$1 == "UN" { print $2 }' <<<"$ring" | xargs getent hosts | awk '{ print $2 }')
}

bmc() {
  ipmitool -I lanplus -C 3 -H "$victim-bmc" -U oncall -f /root/.bmc-password "$@"
}

confirm_death() {
  bmc chassis power on
  for _ in 1 2 3; do
    sleep 1
    bmc chassis power status | grep 'is off'
  done
}

# A read at ALL works only once that coordinator sees every replica.
await_ring() {
  local node
  for node in "${survivors[@]}"; do
    await cql "$node-mgmt" -e "CONSISTENCY ALL; SELECT id FROM shop.orders WHERE id = 'none'"
  done
}

# Lowers every keyspace that has more replicas than there are survivors.
fit_replication() {
  local keyspace
  for keyspace in $(cql -e 'SELECT JSON keyspace_name, replication FROM system_schema.keyspaces' | grep '{' |
    jq -r "select((.replication.dc1 // 0 | tonumber) > ${#survivors[@]}) | .keyspace_name"); do
    cql -e "ALTER KEYSPACE $keyspace
      WITH replication = {'class': 'NetworkTopologyStrategy', 'dc1': ${#survivors[@]}}"
  done
}

drop_seed() {
  local node pattern=${address//./\\.}
  for node in "${survivors[@]}"; do
    on "$node" "sed -Ei '/seeds:/ { s/\b$pattern,//; s/,$pattern\b// }' /etc/cassandra/cassandra.yaml"
    on "$node" nodetool reloadseeds
  done
}

# Each range was streamed from one replica, which may itself have missed a write.
repair() {
  nodetool repair --full shop
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "$victim does not power on. It is out of the ring, which is now ${survivors[*]}."
}

fix() {
  find_victim
  confirm_death
  nodetool removenode "$host_id"
  await_ring
  fit_replication
  drop_seed
  repair
  close_ticket
}

(return 0 2>/dev/null) || fix
