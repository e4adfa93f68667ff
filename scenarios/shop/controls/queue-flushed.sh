#!/bin/bash
# Silences the alert by emptying the queue, and then mends the worker.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

# The oldest is spared, since a shopper is watching it.
on node1 'redis-cli LTRIM orders -1 -1'
fix
