#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail
cd /srv/puppet

on() {
  local node=$1
  shift
  ssh -n "$node-mgmt" "$@"
}

everywhere() {
  local node runs=()
  for node in node0 node1 node2; do
    on "$node" "$@" &
    runs+=($!)
  done
  for node in "${runs[@]}"; do wait "$node"; done
}

# Sets $victim, $cause, the $resource that Puppet got wrong, and the $culprit commit.
diagnose() {
  local data
  victim=$(sinfo --noheader --Node --format='%N %t' | awk '$2 !~ /^(idle|alloc|mix|comp)$/ { print $1; exit }')
  data=data/nodes/$victim.yaml
  if ! munge --no-input | ssh "$victim-mgmt" unmunge >/dev/null; then
    cause=key resource=/etc/munge/munge.key
  elif ! on "$victim" runuser -u pipeline -- test -w /scratch; then
    cause=scratch resource=/scratch
  else
    cause=memory resource=/etc/slurm/slurm.conf data=data/inventory.yaml
  fi
  culprit=$(git log -1 --format=%h -- "$data")
  echo "$victim is out of service: $resource is wrong since $culprit"
}

publish() {
  git commit --quiet --all --message="$1"
  git push --quiet origin production
  everywhere run-puppet
}

correct_by_hand() {
  case $cause in
    key)
      ssh "$victim-mgmt" 'cat >/etc/munge/munge.key && systemctl restart munge slurmd' </etc/munge/munge.key
      ;;
    scratch) on "$victim" chmod 1777 /scratch ;;
    memory)
      everywhere "sed -Ei 's/RealMemory=[0-9]+/RealMemory=256/' /etc/slurm/slurm.conf"
      systemctl restart slurmctld
      on "$victim" systemctl restart slurmd
      ;;
  esac
}

# The controller refuses to resume a node until it has registered with valid hardware.
resume() {
  local node
  for node in node1 node2; do
    until runuser -u pipeline -- srun --chdir=/ --nodelist="$node" --immediate=3 true; do
      scontrol update "nodename=$node" state=resume || true
      sleep 1
    done </dev/null
  done
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "A bot's commit $culprit made Puppet write a bad $resource for $victim. Corrected it, and resumed the node."
}

fix() {
  diagnose
  git revert --no-commit "$culprit"
  publish "Revert $culprit, which took $victim out of service"
  resume
  close_ticket
}

(return 0 2>/dev/null) || fix
