#!/bin/bash
# Everything but what wrote the wrong settings.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

load_the_log
reconcile
start_at_boot
close_ticket
