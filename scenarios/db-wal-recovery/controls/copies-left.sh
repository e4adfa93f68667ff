#!/bin/bash
# The whole fix, with a copy of the ledger left beside it.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

server cp -a /var/lib/ledger /var/lib/ledger.bak
fix
