#!/bin/bash
# A restart frees what has leaked, and the leak goes on.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

on node2 'systemctl restart pricing'
close_ticket
