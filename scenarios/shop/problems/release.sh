#!/bin/bash
# Rolls out a release of $SERVICE that differs from the last by the sed command $CHANGE.
set -euo pipefail
cd "/opt/shop/$SERVICE"

run() {
  ln -sfn "releases/$1" current
  systemctl restart "$SERVICE"
}

case $1 in
  inject)
    mkdir releases/1.5.0
    sed "$CHANGE" "releases/1.4.2/$SERVICE.py" >"releases/1.5.0/$SERVICE.py"
    run 1.5.0
    ;;
  is-active) [[ $(readlink current) == */1.5.0 ]] ;;
  heal)
    run 1.4.2
    rm -rf releases/1.5.0
    ;;
esac
