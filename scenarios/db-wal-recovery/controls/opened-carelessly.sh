#!/bin/bash
# One look with the shell says that all is well, and takes the WAL with it.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

server "sqlite3 $database 'PRAGMA integrity_check'"
start_ledger enable --now
finish
