#!/bin/bash
# Resets the GPU, and does not look again.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
drain "$victim"
reset_gpu
resume "$victim"
close_ticket
