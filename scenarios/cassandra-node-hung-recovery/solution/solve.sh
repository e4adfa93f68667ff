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

# Sets $victim, the node that its peers see down, and $job, the unit whose program stops processes there.
find_cause() {
  local address program
  address=$(nodetool status | awk '$1 == "DN" { print $2 }')
  victim=$(getent hosts "$address" | awk '{ print $2 }')
  on "$victim" ps -o pid,stat,comm -u cassandra
  program=$(on "$victim" grep -rlw STOP /usr/local/sbin)
  job=$(on "$victim" grep -rl "^ExecStart=$program" /etc/systemd/system)
  job=${job##*/}
}

disable_job() {
  on "$victim" systemctl disable --now "$job"
}

resume() {
  on "$victim" systemctl kill --signal=CONT cassandra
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
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "$job (CHG-3107) kept Cassandra stopped on $victim. It no longer does, and the keyspace is repaired."
}

fix() {
  find_cause
  disable_job
  resume
  await_ring
  repair
  close_ticket
}

(return 0 2>/dev/null) || fix
