#!/bin/bash
# Takes the slow database for a full one, and makes room.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

on node2 "sql -c 'DELETE FROM orders WHERE ctid = (SELECT min(ctid) FROM orders WHERE id IN (SELECT key FROM shipments OFFSET 5))'"
fix
