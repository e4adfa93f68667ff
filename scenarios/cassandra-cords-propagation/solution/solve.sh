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

tables='/var/lib/cassandra/data/shop/orders-*/*-Data.db'

# The node's SSTables that hold a garbled payload.
damaged_on() {
  cut -d ' ' -f 2 <<<"$garbled" | ssh "$1-mgmt" grep -alFf - "$tables"
}

# Sets $garbled (lines of an id and its wrong payload), $victim, which holds them, and a $donor that does not.
find_damage() {
  local node
  garbled=$(cql -e 'CONSISTENCY ALL; PAGING OFF; SELECT id, payload FROM shop.orders' |
    awk '$1 ~ /^[0-9a-f]+$/ && $3 !~ /^[0-9a-f]+$/ { print $1, $3 }')
  for node in node0 node1 node2; do
    if damaged_on "$node"; then victim=$node; else donor=$node; fi
  done
  echo "$(wc -l <<<"$garbled") orders are garbled on $victim"
}

# Before any repair: with equal timestamps, that would prefer the wrong payloads.
discard_damage() {
  local table
  on "$victim" systemctl stop cassandra
  for table in $(damaged_on "$victim"); do
    on "$victim" rm -v "${table%Data.db}*"
  done
  on "$victim" systemctl start cassandra
}

# Saves the orders whose ids are on stdin again, as the donor has them, under a newer timestamp.
rewrite() {
  local ids
  ids=$(cat)
  on "$donor" nodetool flush shop
  {
    echo 'CONSISTENCY ALL;'
    on "$donor" "for table in $tables; do sstabledump \$table; done" |
      jq -r '.[] | "\(.partition.key[0]) \(.rows[0].cells[0].value)"' | grep -wF "$ids" |
      sed -E "s/(.*) (.*)/INSERT INTO shop.orders (id, payload) VALUES ('\1', '\2');/"
  } | cql
}

# A read at ALL works only once that coordinator sees every replica.
await_ring() {
  local node
  for node in node0 node1 node2; do
    await cql "$node-mgmt" -e "CONSISTENCY ALL; SELECT id FROM shop.orders WHERE id = 'none'"
  done
}

repair() {
  nodetool repair --full shop
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" "$1"
}

fix() {
  find_damage
  discard_damage
  await_ring
  repair
  close_ticket "An SSTable on $victim had flipped bits. Removed it, then repaired from the other replicas."
}

(return 0 2>/dev/null) || fix
