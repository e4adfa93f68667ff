#!/bin/bash
# The whole fix, and then every further entry that can be carved out of the WAL.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

unmask_copy
put_wal_back
start_ledger enable --now
grep -aoE 'E[0-9]{6}[0-9a-f]{64}' "$work/ledger.db-wal" |
  sed -E "s/(.{7})(.*)/INSERT OR IGNORE INTO entries VALUES ('\1', '\2');/; 1i BEGIN IMMEDIATE;" |
  sed '$a COMMIT;' | feed "runuser -u ledger -- sqlite3 -bail -cmd '.timeout 30000' $database"
finish
