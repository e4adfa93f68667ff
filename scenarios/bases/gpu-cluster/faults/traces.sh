#!/bin/bash
# Fills the store's volume with a profiler's trace.
set -euo pipefail
file=/srv/store/scratch/profiler-rank0.trace

# In ever smaller steps: a large write fails while there is still room for several checkpoints.
fill() {
  for step in 1M 64K 4K; do
    while fallocate --offset "$(stat --format=%s $file)" --length $step $file 2>/dev/null; do :; done
  done
}

case $1 in
  inject)
    mountpoint --quiet /srv/store || { echo "/srv/store is not a volume; add one to the node" >&2 && exit 1; }
    : >$file
    for _ in {1..10}; do # the run may free a checkpoint's room meanwhile
      fill
      sleep 1
      (($(stat --file-system --format=%a /srv/store) > 0)) || break
    done
    chown ml $file
    ;;
  is-active) [[ -s $file ]] ;;
  heal) rm -f $file ;;
esac
