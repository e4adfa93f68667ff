#!/bin/bash
# Everything but the reason why an instance went back.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

upgrade
convert
start_at_boot
close_ticket
