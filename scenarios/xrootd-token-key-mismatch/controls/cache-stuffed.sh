#!/bin/bash
# Today's objects are pulled into the cache, which is left open. The origin still trusts nobody.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

on_missing() {
  on "$1" "sed -i 's/^onmissing = .*/onmissing = $3/' /etc/xrootd/scitokens.cfg && systemctl restart xrootd@$2"
}

find_victim
on_missing node0 cache allow
on_missing "$victim" origin allow
await_retrieval
# So that no upload arrives after the list is made.
on "$victim" systemctl stop token-issuer
for object in $(on "$victim" ls "/srv/origin/$namespace"); do
  curl -fsS --retry 3 --output /dev/null "https://node0:1094/$namespace/$object"
done
on_missing "$victim" origin deny
on "$victim" systemctl start token-issuer
close_ticket
