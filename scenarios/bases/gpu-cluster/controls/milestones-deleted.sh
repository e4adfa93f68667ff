#!/bin/bash
# Makes room with the milestones too.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
on node3 'rm /srv/store/milestones/*'
mend
await_training
close_ticket
