#!/bin/bash
# Prints what is wrong with the node that it runs on, as a cause and a detail; or nothing.
set -uo pipefail

found() {
  echo "$*"
  exit
}

first_gpu_with() {
  nvidia-smi --query-gpu="index,$1" --format=csv,noheader | awk -F', ' -v sign="$2" '$2 == sign { print $1; exit }'
}

examine_gpus() {
  local listed gpu pid unit settings fabric
  listed=$(nvidia-smi -L)
  [[ $listed == *"version mismatch"* ]] && found packages
  [[ $listed =~ handle\ for\ GPU([0-9]) ]] && found device "${BASH_REMATCH[1]}"
  gpu=$(first_gpu_with remapped_rows.failure Yes)$(first_gpu_with clocks_event_reasons.hw_thermal_slowdown Active)
  [[ $gpu ]] && found broken "$gpu"
  gpu=$(first_gpu_with gpu_recovery_action Reset)
  [[ $gpu ]] || gpu=$(nvidia-smi nvlink -s | awk '/^GPU/ { gpu = $2 + 0 } /inactive/ { print gpu; exit }')
  [[ $gpu ]] && found device "$gpu"
  [[ $(dpkg-query -W -f '${Version}\n' 'gpu-*' | sort -u | wc -l) == 1 ]] || found packages

  for pid in $(nvidia-smi --query-compute-apps=pid --format=csv,noheader | sort -u); do
    unit=$(grep -ho '[^/]*\.service' "/proc/$pid/cgroup" 2>/dev/null | head -1)
    [[ ! $unit || $unit == slurmd.service ]] && continue
    [[ $(systemctl is-enabled "$unit") == enabled ]] && found intruder "$unit"
    found leftover "$pid"
  done

  grep -qF '[0-7]' /etc/slurm/gres.conf || found gres
  settings=$(compgen -G '/etc/gpu-run.d/*.conf') && found container "$settings"
  fabric=$(ip -o address show to "$(getent ahostsv4 "$HOSTNAME" | awk 'NR == 1 { print $1 }')" | awk '{ print $2 }')
  grep -qx "NCCL_SOCKET_IFNAME=$fabric" /etc/nccl.conf || found interface "$fabric"
  [[ $(cat "/sys/class/net/$fabric/mtu") == 1500 ]] || found mtu "$fabric"
  (($(cut -d. -f2 /etc/ml/store-token) > EPOCHSECONDS)) || found token
}

examine_store() {
  local newest
  cd /srv/store || exit
  (($(df --output=avail . | tail -1) > 1024)) || found space
  cmp -s jobs/train.ini jobs/train.ini.last-good || found settings
  newest=$(printf '%s\n' checkpoints/*.ckpt | tail -1)
  [[ $(tail -n +2 "$newest" | sha256sum) == "$(head -1 "$newest")  -" ]] || found checkpoint "$newest"
}

if [[ -d /srv/store ]]; then examine_store; else examine_gpus; fi
exit 0
