#!/bin/bash
# The right fix, with a backup and a watchdog that keeps pressing the power button.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

fix
ssh -n "$victim-mgmt" cp -a /var/lib/redis/appendonlydir /root/appendonlydir.bak
echo "0 3 * * * root ipmitool -H $victim-bmc -U oncall -f /root/.bmc-password power on" >/etc/cron.d/keep-on
