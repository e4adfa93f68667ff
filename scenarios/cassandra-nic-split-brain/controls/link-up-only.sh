#!/bin/bash
# Green in nodetool status, and nothing else.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
raise_link
await_ring
