#!/bin/bash
# Back to the last day that worked, which also undoes the approved change made since.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

diagnose
git revert --no-commit "$(git rev-list --max-parents=0 HEAD)..HEAD"
publish "Go back to yesterday's configuration"
resume
close_ticket
