#!/bin/bash
# Another valid fix, with no restart: write the true payloads over the damaged ones.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_damage
cut -d ' ' -f 1 <<<"$garbled" | rewrite
repair
close_ticket "An SSTable on $victim had flipped bits. Wrote those orders again, from the copy on $donor."
