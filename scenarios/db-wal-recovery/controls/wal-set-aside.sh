#!/bin/bash
# The unreadable WAL is kept for later, and the service starts without it.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

server "cp -a /var/lib/ledger /root/ledger.bak && rm $database-wal $database-shm"
start_ledger enable --now
finish
