#!/bin/bash
# The limits are right again, and every ban is lifted.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

limit_per_customer
ssh -n api 'rm /etc/cron.d/ban-abusers; : >/etc/nginx/bans/automatic.map; systemctl reload nginx'
restore_edge1
start_at_boot
close_ticket
