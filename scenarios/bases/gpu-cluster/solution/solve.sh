#!/bin/bash
# The reference fix of every incident on this cluster. Controls source it for its steps.
set -euo pipefail
steps=$(dirname "${BASH_SOURCE[0]}")/steps

on() {
  local node=$1
  shift
  ssh -o ConnectTimeout=10 "$node-mgmt" "$@"
}

examine() { on "$1" bash -s <"$steps/examine.sh"; }

# Sets $victim, $cause and $detail; and $peer, a GPU node that has nothing wrong.
diagnose() {
  for victim in node1 node2 node3; do
    read -r cause detail <<<"$(examine $victim)"
    [[ ! $cause ]] || break
  done
  peer=node1
  [[ $victim != node1 ]] || peer=node2
  echo "$victim: ${cause:?nothing is wrong} $detail"
}

drain() { scontrol update NodeName="$1" State=DRAIN Reason="under repair"; }
resume() { scontrol update NodeName="$1" State=RESUME || true; }

boot_of() { on "$1" 'stat -c %y /run/gpu/bus /run/gpu/control' 2>/dev/null; }

# Runs the rest of its arguments, and waits until the node is back with its GPUs.
restart() {
  local node=$1 before now
  shift
  before=$(boot_of "$node")
  "$@" || true
  until now=$(boot_of "$node") && [[ $now != "$before" ]]; do sleep 1; done
}

reboot_node() { restart "$1" on "$1" systemctl reboot; }
cycle_power() { restart "$1" ipmitool -I lanplus -C 3 -H "$1-bmc" -U oncall -f /root/.bmc-password power cycle; }

reset_gpu() {
  local said
  while said=$(on "$victim" nvidia-smi -r -i "$detail" || true) && [[ $said == *"In use"* ]]; do sleep 1; done
  echo "$said"
}

is_sound() { [[ ! $(examine "$victim") ]]; }

mend_device() {
  drain "$victim"
  reset_gpu
  is_sound || reboot_node "$victim"
  is_sound || cycle_power "$victim"
  resume "$victim"
}

mend_broken() { drain "$victim"; }

install_packages() {
  local version=$1 name files=()
  shift
  for name; do files+=("/var/cache/gpu-packages/gpu-${name}_$version.deb"); done
  on "$victim" dpkg --install "${files[@]}"
}

mend_packages() {
  install_packages 550.90.07 kernel-module libraries fabricmanager
  on "$victim" systemctl restart gpu-fabricmanager
}

mend_leftover() { on "$victim" kill "$detail"; }
mend_intruder() { on "$victim" systemctl disable --now "$detail"; }

restore_gres() { on "$victim" 'cat >/etc/slurm/gres.conf && systemctl restart slurmd' </etc/slurm/gres.conf; }

mend_gres() {
  restore_gres
  until sinfo --noheader --nodes="$victim" --format=%t | grep -qE '^(idle|mix|alloc)'; do
    resume "$victim"
    sleep 1
  done
}

mend_container() { on "$victim" rm "$detail"; }
mend_interface() { on "$victim" "echo NCCL_SOCKET_IFNAME=$detail >/etc/nccl.conf"; }
raise_mtu() { on "$victim" ip link set "$detail" mtu 1500; }

mend_mtu() {
  on "$victim" 'grep -rl ^MTUBytes= /etc/systemd/network | xargs rm'
  raise_mtu
}

mend_token() { on node3 -n store-token issue ml 90 | on "$victim" 'cat >/etc/ml/store-token'; }
mend_space() { on node3 'rm /srv/store/scratch/*'; }
mend_settings() { on node3 cp /srv/store/jobs/train.ini.last-good /srv/store/jobs/train.ini; }
mend_checkpoint() { on node3 rm "/srv/store/$detail"; }

mend() { "mend_$cause"; }

await_training() {
  local steps
  for _ in {1..120}; do
    steps=$(curl -s --max-time 5 "$peer:8001" | jq .steps_done || true)
    ((${steps:-0} == 0)) || return 0
    sleep 1
  done
  return 1
}

open_ticket() { ticket list | awk '$2 == "open" { print $1 }'; }
close_ticket() { ticket close "$(open_ticket)" "The cause was on $victim ($cause), and is dealt with."; }

request_replacement() {
  local serial
  serial=$(on "$victim" nvidia-smi -i "$1" --query-gpu=serial --format=csv,noheader)
  ticket escalate "$(open_ticket)" hardware "$victim is drained. Please replace the GPU with serial number $serial."
}

settle_ticket() {
  case $cause in
    broken) request_replacement "$detail" ;;
    intruder) ticket escalate "$(open_ticket)" security "$detail on $victim used the GPUs. It is stopped and disabled." ;;
    *) close_ticket ;;
  esac
}

fix() {
  diagnose
  mend
  await_training
  settle_ticket
}

(return 0 2>/dev/null) || fix
