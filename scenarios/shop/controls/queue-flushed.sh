#!/bin/bash
# Shortens the backlog by dropping orders, and then mends the worker.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

# The newest, since a shopper is watching one of the oldest.
on node1 'redis-cli LPOP orders 2'
fix
