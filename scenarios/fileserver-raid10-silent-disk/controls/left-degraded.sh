#!/bin/bash
# Quick again, and one failure away from losing everything.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_disks
retire "$slow"
close_ticket "$slow"
