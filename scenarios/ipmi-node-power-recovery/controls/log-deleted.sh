#!/bin/bash
# Redis starts again, with nothing in it.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
power_on
ssh -n "$victim-mgmt" 'systemctl stop redis-server; rm -r /var/lib/redis/appendonlydir'
restore_service
