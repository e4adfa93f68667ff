#!/bin/bash
# The routines are corrected in the database, and not where they are loaded from.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

widen
replay
start_at_boot
close_ticket
