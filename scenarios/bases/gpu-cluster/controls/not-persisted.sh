#!/bin/bash
# Raises the MTU until the next boot.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
raise_mtu
await_training
close_ticket
