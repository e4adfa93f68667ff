#!/bin/bash
# Healthy, but one host may hold two chunks of an object.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

failure_domain=osd
deploy
