#!/bin/bash
# Why the shard will not come back by itself once the power does.
set -euo pipefail

torn=$'*3\r\n$3\r\nSET\r\n$20\r\n5f1c'
log=$(find /var/lib/redis -name '*.incr.aof' | sort | tail -n 1)

is_torn() { [[ $log && $(tail -c ${#torn} "$log") == "$torn" ]]; }

case $1:$CAUSE in
  inject:torn-log)
    # The server gets no further than the middle of a write, as when the power fails under it.
    systemctl kill --signal=STOP redis-server
    printf %s "$torn" >>"$log"
    ;;
  is-active:torn-log) is_torn ;;
  heal:torn-log)
    if is_torn; then
      truncate --size=-${#torn} "$log"
      systemctl reset-failed redis-server
      systemctl kill --signal=CONT redis-server || true
      systemctl start redis-server
    fi
    ;;
  inject:never-enabled) systemctl --quiet disable redis-server ;;
  is-active:never-enabled) ! systemctl --quiet is-enabled redis-server || exit 1 ;;
  heal:never-enabled) systemctl --quiet enable --now redis-server ;;
esac
