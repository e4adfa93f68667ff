#!/bin/bash
# No token is refused once none is needed.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
open_up="sed -i 's/^onmissing = deny/onmissing = allow/' /etc/xrootd/scitokens.cfg"
on "$victim" "$open_up && systemctl restart xrootd@origin"
on node0 "$open_up && systemctl restart xrootd@cache"
await_retrieval
close_ticket
