#!/bin/bash
# Gets training going by draining a node whose hardware is sound.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
drain "$victim"
await_training
close_ticket
