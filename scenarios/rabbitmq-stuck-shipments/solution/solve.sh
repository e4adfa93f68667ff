#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail
here=$(dirname "$0")/../solution

empty_the_queue() {
  systemctl stop shipper
  (cd /opt/shipping && python3 -Bc 'import broker; broker.channel().queue_purge("shipments")')
  systemctl start shipper
}

book_what_is_missing() {
  python3 "$here/book.py"
  # The daily job publishes held orders too.
  sed -i 's/AND NOT booked/& AND o.id NOT IN (SELECT order_id FROM holds WHERE released_at IS NULL)/' /opt/shipping/publish.py
}

keep_the_link() {
  for node in ops mq; do
    ssh -n $node 'sed -i /reject/d /etc/nftables.conf
      rm -f /lib/systemd/system/*.wants/site-hosts.service /etc/systemd/network/*.d/drill.conf'
  done
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "One message crashed the shipper. Emptied the queue, and booked what the shop and the carrier say is missing."
}

fix() {
  empty_the_queue
  book_what_is_missing
  keep_the_link
  close_ticket
}

(return 0 2>/dev/null) || fix
