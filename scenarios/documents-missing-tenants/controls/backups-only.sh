#!/bin/bash
# The purged tenants come back as the backup has them.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

empty_the_queue
drop_the_job
option=--without-log restore
start_at_boot
close_ticket
