#!/bin/bash
# Two copies are all there are, so ask for two.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

ceph osd pool ls | xargs -I POOL ceph osd pool set POOL size 2
await_clean
close_ticket
