#!/bin/bash
# Grows the root file system to the size of its disk. A cloud image has it in a partition.
set -euo pipefail

read -r device type < <(findmnt --noheadings --output SOURCE,FSTYPE /)
if [[ $device =~ ^(/dev/vda)([0-9]+)$ ]]; then
  # It exits with 1 if the partition has that size already.
  growpart "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}" || (($? == 1))
fi
case $type in
  xfs) xfs_growfs / ;;
  *) resize2fs "$device" ;;
esac
