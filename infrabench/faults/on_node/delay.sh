#!/bin/bash
# Delays the packets that $DEVICE sends by $MS. If the kernel has no netem, the program $RELAY does it.
set -euo pipefail
unit=shaper-$DEVICE.service
side=s$TAG

has_netem() { [[ $(tc qdisc show dev "$DEVICE" root) == *netem* ]]; }
has_relay() { [[ $(tc filter show dev "$DEVICE" egress) == *"${side}a"* ]]; }

case $1 in
  plan)
    if has_netem || [[ $(tc qdisc show dev "$DEVICE") == *clsact* ]]; then
      echo "$DEVICE is shaped already; heal that first" >&2
      exit 1
    fi
    ;;
  inject)
    tc qdisc replace dev "$DEVICE" root netem delay "${MS}ms" limit 100000 2>/dev/null && exit
    ip link add "${side}a" type veth peer "${side}b"
    for end in a b; do
      ip link set "$side$end" mtu 65535 addrgenmode none arp off
      ip link set "$side$end" up
    done
    printf %s "$RELAY" >"/run/shaper-$DEVICE"
    systemd-run --quiet --collect --unit="$unit" --description="Traffic shaper" --service-type=notify \
      python3 -IS "/run/shaper-$DEVICE" "${side}b" "$DEVICE" "$MS"
    rm "/run/shaper-$DEVICE"
    tc qdisc add dev "$DEVICE" clsact
    # ARP is not delayed, so that the first packet takes no longer than the others.
    tc filter add dev "$DEVICE" egress protocol ip u32 match u32 0 0 action mirred egress redirect dev "${side}a"
    ;;
  is-active) has_netem || { has_relay && systemctl --quiet is-active "$unit"; } ;;
  heal)
    ! has_netem || tc qdisc del dev "$DEVICE" root
    if [[ -e /sys/class/net/${side}a ]]; then
      tc qdisc del dev "$DEVICE" clsact || true
      systemctl stop "$unit" || true
      ip link del "${side}a"
    fi
    ;;
esac
