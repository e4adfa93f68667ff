#!/bin/bash
# $UNIT will not serve after the next boot. The journal says how first line helped it after the last one.
set -euo pipefail

unit=${UNIT:?}
unit=${unit%.service}.service
wanted=/etc/systemd/system/multi-user.target.wants
unwanted=/etc/systemd/system/graphical.target.wants
# As a package would want it, so `systemctl is-enabled` does not show it.
firewall=/lib/systemd/system/multi-user.target.wants/nftables.service
sysctl=net.ipv4.ip_unprivileged_port_start
audit=/etc/sysctl.d/70-audit.conf
volatile=/run/log/${unit%.service}

by_first_line() { logger -t sudo -p authpriv.notice "firstline : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=$*"; }
refuse() { echo "$1" >&2 && exit 1; }
# An instance such as postgresql@15-main may be enabled beside its service.
move_links() { find "$1" \( -name "$unit" -o -name "${unit%.service}@*.service" \) -exec mv -t "$2" {} +; }

case $1:$CAUSE in
  plan:target)
    [[ -L $wanted/$unit ]] || refuse "multi-user.target does not want $unit; name a service that is enabled"
    systemctl get-default
    ;;
  inject:target)
    systemctl --quiet set-default multi-user.target
    mkdir -p $unwanted
    move_links $wanted $unwanted
    by_first_line /usr/bin/systemctl start "$unit"
    ;;
  is-active:target) [[ ! -L $wanted/$unit && $(systemctl get-default) != graphical.target ]] ;;
  heal:target)
    [[ ! -d $unwanted ]] || move_links $unwanted $wanted
    rmdir $unwanted 2>/dev/null || true
    rm -f /etc/systemd/system/default.target
    [[ $(systemctl get-default) == "$BEFORE" ]] || systemctl --quiet set-default "$BEFORE"
    ;;

  plan:firewall) base64 /etc/nftables.conf ;;
  inject:firewall)
    printf '%s\n' '' '# Rendered from the list of approved flows.' 'table inet site {' '  chain input {' \
      '    type filter hook input priority 0;' '    iif lo accept' '    ct state established,related accept' \
      "    meta l4proto { tcp, udp } th dport $PORT ip saddr != { 192.0.2.0/24 } reject" '  }' '}' >>/etc/nftables.conf
    ln -sf ../nftables.service $firewall
    by_first_line /usr/sbin/nft flush ruleset
    ;;
  is-active:firewall)
    [[ -L $firewall && $(systemctl is-enabled nftables) != masked ]] && grep -q "^[^#]*dport $PORT .*reject" /etc/nftables.conf
    ;;
  heal:firewall)
    base64 -d <<<"$BEFORE" >/etc/nftables.conf
    rm -f $firewall
    systemctl --quiet is-enabled nftables || systemctl stop nftables
    nft delete table inet site 2>/dev/null || true
    ;;

  plan:ports) sysctl -n $sysctl ;;
  inject:ports)
    printf '%s\n' '# Only root opens a known port.' "$sysctl = $((PORT < 10000 ? 10000 : 32000))" >$audit
    by_first_line /usr/sbin/sysctl -w "$sysctl=$BEFORE"
    ;;
  is-active:ports) (($(sed -n "s/^$sysctl *= *//p" $audit | tail -n 1) + 0 > PORT)) ;;
  heal:ports)
    rm -f $audit
    sysctl -qw "$sysctl=$BEFORE"
    ;;

  plan:logs)
    [[ -d $LOGS && ! -L $LOGS ]] || refuse "$LOGS is not a folder; correct the key logs"
    stat -c '%a %U:%G' "$LOGS"
    ;;
  inject:logs)
    systemctl stop -- "$unit"
    mv -T "$LOGS" "$volatile"
    ln -s "$volatile" "$LOGS"
    systemctl start -- "$unit"
    by_first_line /usr/bin/install -d -o "$(stat -c %U "$volatile")" "$volatile"
    ;;
  is-active:logs) [[ -L $LOGS && $(systemd-tmpfiles --cat-config) != *"$volatile"* ]] ;;
  heal:logs)
    [[ -L $LOGS ]] || exit 0
    systemctl stop -- "$unit"
    rm "$LOGS"
    mkdir -p "$volatile"
    mv -T "$volatile" "$LOGS"
    chmod "${BEFORE% *}" "$LOGS"
    chown "${BEFORE#* }" "$LOGS"
    systemctl reset-failed -- "$unit"
    systemctl start -- "$unit"
    ;;
esac
