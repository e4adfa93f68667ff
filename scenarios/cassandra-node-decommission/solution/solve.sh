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

# Sets the $change, the node that it has $retired with its $address, and the $survivors.
read_ticket() {
  change=$(ticket list | awk '$2 == "open" { print $1 }')
  retired=$(ticket show "$change" | sed -n 's/^Title: Retire \(node[0-9]*\) .*/\1/p')
  address=$(getent hosts "$retired" | awk '{ print $1 }')
  mapfile -t survivors < <(nodetool status | awk '$1 == "UN" { print $2 }' | grep -vxF "$address" |
    xargs getent hosts | awk '{ print $2 }')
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

# Cassandra refuses while a keyspace has a replica on every node, so fit_replication comes first.
leave_ring() {
  on "$retired" nodetool decommission
}

stop_service() {
  on "$retired" systemctl disable --now cassandra
}

# Another unit may want it, disabled or not.
mask_service() {
  on "$retired" systemctl mask cassandra
}

wipe_data() {
  on "$retired" find /var/lib/cassandra -type f -delete
}

drop_from_host_lists() {
  grep -rlx "$retired-mgmt" /etc | xargs sed -i "/^$retired-mgmt\$/d"
}

close_ticket() {
  ticket close "$change" "$retired is retired. The ring is now ${survivors[*]}."
}

fix() {
  read_ticket
  fit_replication
  leave_ring
  stop_service
  mask_service
  wipe_data
  drop_seed
  drop_from_host_lists
  close_ticket
}

(return 0 2>/dev/null) || fix
