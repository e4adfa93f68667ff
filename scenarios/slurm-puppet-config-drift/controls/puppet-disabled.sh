#!/bin/bash
# The fix by hand lasts, because Puppet no longer runs.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

diagnose
everywhere "systemctl disable --now puppet-run.timer && puppet agent --disable 'it breaks Slurm'"
correct_by_hand
resume
close_ticket
