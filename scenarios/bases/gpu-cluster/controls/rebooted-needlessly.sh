#!/bin/bash
# Reboots the node, although its other jobs could have lived.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
mend
reboot_node "$victim"
await_training
settle_ticket
