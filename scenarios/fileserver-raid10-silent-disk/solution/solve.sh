#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail
array=/dev/md0

# Sets $members, slowest first by the time that the same direct reads take on each, and $slow and $spare.
find_disks() {
  local member began disk size
  mapfile -t members < <(
    for member in /sys/block/md0/slaves/*; do
      began=${EPOCHREALTIME/./}
      dd if="/dev/${member##*/}" of=/dev/null bs=4k count=16 iflag=direct status=none
      echo "$((${EPOCHREALTIME/./} - began)) /dev/${member##*/}"
    done | sort -rn | tee /dev/stderr | cut -d ' ' -f 2
  )
  slow=${members[0]}
  size=$(lsblk -bdno SIZE "$slow")
  for disk in $(lsblk -bdnpo NAME,SIZE,FSTYPE | awk -v size="$size" 'NF == 2 && $2 == size { print $1 }'); do
    spare=$disk
  done
  echo "$slow is the slowest member, and $spare is blank"
}

await_rebuild() {
  until [[ $(</sys/block/md0/md/degraded) == 0 && $(</sys/block/md0/md/sync_action) == idle ]]; do
    sleep 1
  done
}

retire() {
  mdadm "$array" --fail "$1"
  # md holds on to a failed disk until its last request has ended.
  until mdadm "$array" --remove "$1"; do
    sleep 1
  done
  until mdadm --zero-superblock "$1"; do
    sleep 1
  done
}

add_spare() {
  mdadm "$array" --add "$spare"
  await_rebuild
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "$1 (serial $(lsblk -dno SERIAL "$1")) was slow, without errors. Took it out of $array; please pull it."
}

fix() {
  find_disks
  retire "$slow"
  add_spare
  close_ticket "$slow"
}

(return 0 2>/dev/null) || fix
