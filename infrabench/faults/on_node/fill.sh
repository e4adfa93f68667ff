#!/bin/bash
# Does $KIND (disk-full or inodes-full) to the file system of the folder $FILE.
set -euo pipefail
filler=$FILE/.staging-$TAG

refuse() {
  echo "$1" >&2
  exit 1
}

free_bytes() { echo $(($(stat --file-system --format='%a * %S' -- "$FILE"))); }
free_inodes() { stat --file-system --format=%d -- "$FILE"; }

case $KIND:$1 in
  *:plan)
    [[ -d $FILE ]] || refuse "$FILE is not a folder; name one"
    read -r type source < <(findmnt --noheadings --output FSTYPE,SOURCE --target "$FILE" | tail -n 1)
    [[ $type == ext[234] || $type == xfs ]] || refuse "$FILE is on $type, which is not the node's own disk; use a volume"
    ! systemd-detect-virt --quiet --container || [[ $source == /dev/loop* ]] ||
      refuse "$FILE is on the controller's disk; use a volume"
    [[ $KIND == disk-full ]] || (($(free_inodes) <= 1000000)) || refuse "$FILE has over a million free inodes; use a volume"
    ;;
  disk-full:inject)
    # The steps get smaller, because the file's metadata takes space too. If LEAVE_MB is 0, root's reserve is
    # also filled.
    : >"$filler"
    for ((step = 1 << 40; step >= 4096; step /= 2)); do
      while ((step <= $(stat --file-system --format="%$( ((LEAVE_MB)) && echo a || echo f) * %S" -- "$FILE") - LEAVE_MB * 1048576)) &&
        fallocate --offset "$(stat --format=%s -- "$filler")" --length "$step" -- "$filler" 2>/dev/null; do :; done
    done
    ;;
  disk-full:is-active) [[ -e $filler ]] && (($(free_bytes) < (LEAVE_MB + 1) * 1048576)) ;;
  inodes-full:inject)
    mkdir -- "$filler"
    cd -- "$filler"
    for ((number = 0; ; number++)); do { : >"$number.lock"; } 2>/dev/null || break; done
    ;;
  inodes-full:is-active) [[ -e $filler ]] && (($(free_inodes) < 16)) ;;
  *:heal) rm -rf -- "$filler" ;;
esac
