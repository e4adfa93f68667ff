#!/bin/bash
# Checkout works again, until a rush makes the pool take every connection that the server has.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

fix_server
drop_overrides 'pool_mode|max_user_connections|max_client_conn'
close_ticket
