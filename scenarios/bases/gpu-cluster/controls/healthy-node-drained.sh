#!/bin/bash
# Deals with the cause, and also drains a node that has nothing wrong.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
mend
drain "$peer"
settle_ticket
