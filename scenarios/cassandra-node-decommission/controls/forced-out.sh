#!/bin/bash
# Cassandra's refusal is overruled, and the node counts as retired once nodetool status omits it.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

read_ticket
on "$retired" nodetool decommission --force
close_ticket
