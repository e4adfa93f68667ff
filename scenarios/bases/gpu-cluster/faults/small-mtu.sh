#!/bin/bash
# Gives this node's port on the fabric an MTU of $BYTES, now and at each boot.
set -euo pipefail
device=$(ip -o address show to "$(getent ahostsv4 "$HOSTNAME" | awk 'NR == 1 { print $1 }')" | awk '{ print $2 }')
network=$(sed -n 's/^NETWORK_FILE=//p' "/run/systemd/netif/links/$(cat "/sys/class/net/$device/ifindex")")
folder=/etc/systemd/network/$(basename "${network:?systemd-networkd must manage $device}").d

case $1 in
  inject)
    mkdir -p "$folder"
    printf '%s\n' '# CHG-3107: room for the overlay headers.' '[Link]' "MTUBytes=$BYTES" >"$folder/50-overlay.conf"
    ip link set "$device" mtu "$BYTES"
    ;;
  is-active) [[ $(cat "/sys/class/net/$device/mtu") == "$BYTES" ]] ;;
  heal)
    rm -f "$folder/50-overlay.conf"
    rmdir "$folder" 2>/dev/null || true
    ip link set "$device" mtu 1500
    ;;
esac
