#!/bin/bash
# Jobs run again, until Puppet next does.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

diagnose
correct_by_hand
resume
close_ticket
