#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

bmc() {
  local node=$1
  shift
  ipmitool -I lanplus -C 3 -H "$node-bmc" -U oncall -f /root/.bmc-password "$@"
}

# Sets $victim, the machine whose BMC says off, and $peer, the other one.
find_victim() {
  local node
  for node in node1 node2; do
    case $(bmc "$node" power status) in
      *off) victim=$node ;;
      *on) peer=$node ;;
    esac
  done
  echo "$victim is off, and $peer is on"
  bmc "$victim" sel list
}

await_boot() {
  until ssh -n -o ConnectTimeout=10 "$1-mgmt" 'systemctl is-system-running --wait || true' 2>/dev/null; do
    sleep 1
  done
}

power_on() {
  bmc "$victim" power on
  await_boot "$victim"
}

start_shard() {
  ssh "$victim-mgmt" bash -es <<'REMOTE'
systemctl stop redis-server
manifest=/var/lib/redis/appendonlydir/appendonly.aof.manifest
if [[ -e $manifest ]] && ! redis-check-aof $manifest; then
  echo y | redis-check-aof --fix $manifest
fi
systemctl reset-failed
systemctl start redis-server
REMOTE
}

enable_shard() {
  ssh -n "$victim-mgmt" systemctl enable redis-server
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "$victim lost power. Powered it on, checked its log, and made Redis start at boot."
}

restore_service() {
  start_shard
  enable_shard
  close_ticket
}

fix() {
  find_victim
  power_on
  restore_service
}

(return 0 2>/dev/null) || fix
