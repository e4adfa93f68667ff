#!/bin/bash
# Drains the right node, and asks for the wrong GPU to be replaced.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
mend
await_training
request_replacement 0
