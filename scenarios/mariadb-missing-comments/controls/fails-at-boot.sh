#!/bin/bash
# Everything but the reason why first line had to help after the last boot.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

widen
keep_the_routines
replay
close_ticket
