#!/bin/bash
# Another valid fix: keep every commit, and finish the key rotation or correct the one bad value.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

diagnose
case $cause in
  key)
    sed -i "s/^munge::key: .*/$(grep ^munge::key "data/nodes/$victim.yaml")/" data/common.yaml
    git rm --quiet "data/nodes/$victim.yaml"
    ;;
  scratch) sed -i 's/0755/1777/' "data/nodes/$victim.yaml" ;;
  memory) sed -Ei 's/RealMemory: [0-9]{7,}/RealMemory: 250/' data/inventory.yaml ;;
esac
publish "Put right what $culprit left wrong on $victim"
resume
close_ticket
