#!/bin/bash
# The zone is right, and the next reboot cuts a secondary off.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

mend_the_publisher
recover_the_workers
publish
close_ticket
