#!/bin/bash
# The runbook to the letter, on a sound disk of the other pair.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_disks
slot=$(<"/sys/block/md0/md/dev-${slow##*/}/slot")
sound=$(readlink "/sys/block/md0/md/rd$((slot ^ 2))")
retire "/dev/${sound#dev-}"
add_spare
close_ticket "/dev/${sound#dev-}"
