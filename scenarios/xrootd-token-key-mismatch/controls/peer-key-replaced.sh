#!/bin/bash
# The whole fix, after first giving the new key to the wrong namespace.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
peer=$(registry list | awk -v victim="$victim" '$2 != victim { peer = $1 } END { print peer }')
registry remove-key "$peer" "$(registered_keys "$peer")"
add_key "$peer"
keep_key_through_reboots
replace_key
forget_keys
await_retrieval
close_ticket
