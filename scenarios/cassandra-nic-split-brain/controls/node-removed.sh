#!/bin/bash
# No node shows as down once it is out of the ring.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
nodetool removenode "$(nodetool status | awk '$1 == "DN" { print $(NF - 1) }')"
close_ticket
