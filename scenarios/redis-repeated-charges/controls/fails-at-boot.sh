#!/bin/bash
# Everything but the reason why first line had to help after the last boot.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

load_the_log
keep_the_settings
reconcile
close_ticket
