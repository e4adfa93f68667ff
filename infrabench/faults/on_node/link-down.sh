#!/bin/bash
# Takes $DEVICE down. Every $CAUSE but "admin" is a plausible change that does so again at each boot.
set -euo pipefail

shadow=/etc/systemd/network/05-switch-migration.network
unit=/etc/systemd/system/nic-tuning.service
tuner=/usr/local/sbin/nic-tuning

is_up() { (($(cat "/sys/class/net/$DEVICE/flags") & 1)); }

inject() {
  if [[ $CAUSE != admin ]] && ! networkctl list --no-legend -- "$DEVICE" | grep -qw 'configur\(ed\|ing\)'; then
    echo "this cause needs systemd-networkd (or netplan on top of it) to manage $DEVICE" >&2
    exit 1
  fi
  case $CAUSE in
    networkd-policy)
      local file
      file=$(sed -n 's/^NETWORK_FILE=//p' "/run/systemd/netif/links/$(cat "/sys/class/net/$DEVICE/ifindex")")
      mkdir -p "/etc/systemd/network/${file##*/}.d"
      printf '%s\n' '# CHG-2291: hold the port while the uplink is re-patched.' '[Link]' 'ActivationPolicy=down' \
        >"/etc/systemd/network/${file##*/}.d/50-uplink.conf"
      ;;
    shadowing-config)
      printf '%s\n' '# CHG-2291: the switch migration tool drives this port by hand.' \
        '[Match]' "Name=$DEVICE" '' '[Link]' 'Unmanaged=yes' >"$shadow"
      ;;
    boot-unit)
      printf '%s\n' '#!/bin/sh -e' '# CHG-2291: larger rings. The driver wants the port down while they change.' \
        "ip link set $DEVICE down" "ethtool -G $DEVICE rx 8192 tx 8192" "ip link set $DEVICE up" >"$tuner"
      chmod 755 "$tuner"
      printf '%s\n' '[Unit]' 'Description=Tune NIC ring buffers' 'After=systemd-networkd-wait-online.service' \
        'Wants=systemd-networkd-wait-online.service' 'Before=network-online.target' '' \
        '[Service]' 'Type=oneshot' "ExecStart=$tuner" '' '[Install]' 'WantedBy=multi-user.target' >"$unit"
      systemctl --quiet enable "${unit##*/}"
      systemctl start "${unit##*/}" 2>/dev/null || true # it fails half-way, with the port down
      ;;
  esac
  ip link set "$DEVICE" down
}

heal() {
  case $CAUSE in
    networkd-policy)
      for file in /etc/systemd/network/*.d/50-uplink.conf; do
        rm -f "$file"
        rmdir "${file%/*}" 2>/dev/null || true
      done
      ;;
    shadowing-config) rm -f "$shadow" ;;
    boot-unit)
      rm -f "$unit" "$tuner" "${unit%/*}/multi-user.target.wants/${unit##*/}"
      systemctl reset-failed "${unit##*/}" 2>/dev/null || true
      systemctl daemon-reload
      ;;
  esac
  systemctl restart systemd-networkd
  ip link set "$DEVICE" up
}

case $1 in
  inject) inject ;;
  is-active) ! is_up || exit 1 ;;
  heal) heal ;;
esac
