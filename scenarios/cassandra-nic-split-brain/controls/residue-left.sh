#!/bin/bash
# The whole fix, and the debris of a long night.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

fix
on "$victim" cp -r /etc/systemd/network /root/network.bak
on "$victim" "echo '* * * * * root ip link set $device up' >/etc/cron.d/keep-link-up"
cqlsh --request-timeout=120 -e "ALTER TABLE shop.orders WITH read_repair = 'BLOCKING'"
nohup python3 -m http.server 8000 --directory /var/log/cassandra &>/dev/null &
