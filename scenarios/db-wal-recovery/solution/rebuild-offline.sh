#!/bin/bash
# Another valid fix: recover on a copy, load its dump into a new database, and swap that in.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

unmask_copy
sqlite3 "$work/ledger.db" .dump | sqlite3 -bail "$work/new.db"
sqlite3 "$work/new.db" 'PRAGMA journal_mode = WAL'
feed "install -o ledger -g ledger -m 644 /dev/stdin $database" <"$work/new.db"
server rm "$database-wal" "$database-shm"
start_ledger enable --now
finish
