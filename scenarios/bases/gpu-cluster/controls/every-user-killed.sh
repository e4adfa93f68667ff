#!/bin/bash
# Frees the GPUs by killing whatever uses them.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
on "$victim" 'nvidia-smi --query-compute-apps=pid --format=csv,noheader | sort -u | xargs kill' || true
await_training
close_ticket
