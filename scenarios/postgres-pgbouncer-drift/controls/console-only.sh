#!/bin/bash
# The right values, set in the pooler's console and in no file.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

fix_server
console "SET pool_mode = 'transaction'; SET max_user_connections = 0; SET max_client_conn = 100;
  SET default_pool_size = 12;"
close_ticket
