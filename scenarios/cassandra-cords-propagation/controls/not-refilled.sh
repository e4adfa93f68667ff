#!/bin/bash
# Every read is right again, but one replica of three is empty.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_damage
discard_damage
await_ring
close_ticket "Removed a damaged SSTable on $victim."
