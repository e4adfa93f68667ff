#!/bin/bash
# Opens $TICKET, with three of the orders that really read back wrong.
set -euo pipefail

file=/var/lib/tickets/$TICKET

inject() {
  local examples
  examples=$(cqlsh --connect-timeout=60 --request-timeout=120 \
    -e 'CONSISTENCY ALL; PAGING OFF; SELECT id, payload FROM shop.orders' |
    awk '$1 ~ /^[0-9a-f]+$/ && $3 ~ /[g-z]/ && ++found <= 3 { print "  " $1 }')
  cat >"$file" <<TEXT
Title: Some old orders read back garbled
Status: open
Severity: 2

Billing cannot parse the payloads of some orders, for example:

$examples

Their job gave up after these three. Support wonders whether the replicas are just out of step.
The only recent change was new firmware for the disk controllers in this rack.
TEXT
}

case $1 in
  inject) inject ;;
  is-active) [[ -f $file ]] ;;
  heal) rm -f "$file" ;;
esac
