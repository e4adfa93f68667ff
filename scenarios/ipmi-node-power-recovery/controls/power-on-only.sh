#!/bin/bash
# The machine is back, and nobody looked at its service.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
power_on
close_ticket
