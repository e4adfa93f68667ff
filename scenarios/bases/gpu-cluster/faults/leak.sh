#!/bin/bash
# Leaves a data loader of a finished job holding most of the memory of GPU $GPU.
set -euo pipefail
unit=run-r4f1c9a7e20b3.service
file=/var/tmp/eval_loader.py

holds() { nvidia-smi -i "$GPU" --query-compute-apps=used_memory --format=csv,noheader,nounits | grep -x 69632; }

case $1 in
  inject)
    install -o research -m 644 /dev/stdin $file <<'PROGRAM'
import signal, sys, time, gpurt

while True:
    try:
        cache = gpurt.Context(int(sys.argv[1]), 69632)
    except gpurt.CudaError:
        time.sleep(0.1)
    else:
        signal.pause()  # until the evaluation asks for a batch
PROGRAM
    systemd-run --quiet --collect --unit=$unit --uid=research python3 $file "$GPU"
    for _ in {1..100}; do
      pkill -KILL -f '^python3 /opt/ml/train.py' || true
      sleep 0.3
      ! holds || break
    done
    ;;
  is-active) holds ;;
  heal)
    systemctl stop $unit || true
    rm -f $file
    ;;
esac
