#!/bin/bash
# The data and the cluster are repaired, and what broke them is still there.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

route_to_the_leader
merge
rejoin
close_ticket
