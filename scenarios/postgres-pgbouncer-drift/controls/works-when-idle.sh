#!/bin/bash
# The pool is shrunk to what the server admits. Its errors stop, and one psql works.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

fix_pooler
pooler "sed -i 's/^default_pool_size.*/default_pool_size = 2/' /etc/pgbouncer/pgbouncer.ini"
console RELOAD
psql service=checkout -c 'SELECT count(*) FROM orders'
close_ticket
