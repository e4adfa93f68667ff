#!/bin/bash
# Recovered and started, but not enabled again.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

unmask_copy
put_wal_back
start_ledger start
finish
