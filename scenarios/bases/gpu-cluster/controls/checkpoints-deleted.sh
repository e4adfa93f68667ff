#!/bin/bash
# Deals with the cause, and starts the run afresh.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
systemctl stop training
mend
on node3 'rm /srv/store/checkpoints/*'
systemctl start training
await_training
settle_ticket
