#!/bin/bash
# Everything but the reason why first line had to help after the last boot.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

upgrade
stop_reverting
convert
close_ticket
