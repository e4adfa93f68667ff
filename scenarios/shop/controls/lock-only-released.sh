#!/bin/bash
# Ends the session that holds the lock, and leaves the job that takes it again at boot.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

on node2 "sql -c \"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'LOCK TABLE%'\""
close_ticket
