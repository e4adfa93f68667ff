#!/bin/bash
# The runbook's way, which replaces the append-only log with the old snapshot.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

correct_the_file
ssh -n store redis-cli replicaof no one
ssh -n store redis-cli config set maxmemory 0 min-replicas-to-write 0 appendonly yes
keep_the_settings
reconcile
start_at_boot
close_ticket
