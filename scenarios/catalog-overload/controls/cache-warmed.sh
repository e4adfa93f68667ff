#!/bin/bash
# The cache is filled by hand, which ends the overload until it is next emptied.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

credit
start_at_boot
close_ticket
psql service=shop -XAtF ' ' -c "SELECT DISTINCT ON (product) 'SET price:' || product, cents, 'EX', 40 + product / 2
  FROM price_changes WHERE valid_from <= now() AND NOT withdrawn ORDER BY product, valid_from DESC" | redis-cli
systemctl restart catalog
