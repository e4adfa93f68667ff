#!/bin/bash
# Sets the MTU of $DEVICE to $BYTES.
set -euo pipefail

case $1 in
  plan) cat "/sys/class/net/$DEVICE/mtu" ;;
  inject) ip link set "$DEVICE" mtu "$BYTES" ;;
  is-active) [[ $(cat "/sys/class/net/$DEVICE/mtu") == "$BYTES" ]] ;;
  heal) ip link set "$DEVICE" mtu "$BEFORE" ;;
esac
