#!/bin/bash
# Runs the program $HOG as a unit: $WORKERS spin on each CPU, and $PERCENT of the memory is held.
# A container sees the controller's hardware, and is told its own share in $CPUS and $MEMORY_MB.
set -euo pipefail
unit=batch-$TAG.service
program=/run/batch-$TAG

case $1 in
  inject)
    total_kb=$(awk '$1 == "MemTotal:" { print $2 }' /proc/meminfo)
    [[ -z ${MEMORY_MB:-} ]] || total_kb=$((MEMORY_MB * 1024))
    printf %s "$HOG" >"$program"
    systemd-run --quiet --collect --unit="$unit" --description="Batch job" --service-type=notify \
      --property=Restart=always --property=RestartSec=2 --property=OOMPolicy=kill \
      python3 -IS "$program" $((${WORKERS:-0} * ${CPUS:-$(nproc)})) $((total_kb * ${PERCENT:-0} / 100))
    ;;
  is-active) [[ $(systemctl is-active "$unit") == activ* ]] ;;
  heal)
    [[ $(systemctl show --value --property=LoadState "$unit") == not-found ]] || systemctl stop "$unit"
    rm -f "$program"
    ;;
esac
