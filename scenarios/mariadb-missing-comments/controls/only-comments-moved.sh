#!/bin/bash
# The comments are back in their places, and the likes are forgotten.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

widen
keep_the_routines
only=/comments replay
start_at_boot
close_ticket
