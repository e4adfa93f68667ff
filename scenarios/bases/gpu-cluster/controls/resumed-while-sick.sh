#!/bin/bash
# Drains the node, restarts the job, and returns the node to service as it was.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
drain "$victim"
systemctl restart training
resume "$victim"
settle_ticket
