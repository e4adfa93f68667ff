#!/bin/bash
# The restored zone goes out, with last week's workers.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

mend_the_publisher
publish
keep_the_link
close_ticket
