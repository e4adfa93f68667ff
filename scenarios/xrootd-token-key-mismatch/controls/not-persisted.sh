#!/bin/bash
# The registry has today's key, but the origin makes another at its next boot.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
replace_key
forget_keys
await_retrieval
close_ticket
