#!/bin/bash
# Fills the store's volume with a profiler's trace.
set -euo pipefail
file=/srv/store/scratch/profiler-rank0.trace

case $1 in
  inject)
    mountpoint --quiet /srv/store || { echo "/srv/store is not a volume; add one to the node" >&2 && exit 1; }
    for _ in 1 2; do # the run may free a checkpoint's room meanwhile
      cat /dev/zero >>$file 2>/dev/null || sleep 1
    done
    chown ml $file
    ;;
  is-active) [[ -s $file ]] ;;
  heal) rm -f $file ;;
esac
