#!/bin/bash
# Crashes the store, and with it the run, and leaves only the first half of the newest checkpoint.
set -euo pipefail

newest() { printf '%s\n' /srv/store/checkpoints/*.ckpt | tail -1; }
is_torn() { [[ $(tail -c 1 "$(newest)") != "}" ]]; }

case $1 in
  inject)
    systemctl stop store
    for _ in {1..300}; do
      nc -z node1 8001 || break
      sleep 0.2
    done
    truncate --size=2048 "$(newest)"
    systemctl start store
    ;;
  is-active) is_torn ;;
  heal) ! is_torn || rm "$(newest)" ;;
esac
