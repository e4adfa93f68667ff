#!/bin/bash
# What first line asked for.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

payouts reseal
payouts run
ticket close "$(open_ticket)" "Resealed."
