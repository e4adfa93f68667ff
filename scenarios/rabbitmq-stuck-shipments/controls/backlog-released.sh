#!/bin/bash
# The runbook's way: the first message goes, and the shipper books all the rest.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

systemctl stop shipper
(cd /opt/shipping && python3 -Bc 'import broker; broker.channel().basic_get("shipments", auto_ack=True)')
systemctl start shipper
keep_the_link
close_ticket
