#!/bin/bash
# Sets up (inject) or removes (heal) what a task package's scripts expect on a node before they run.
set -euo pipefail

put() {
  mkdir -p "${1%/*}"
  printf %s "$2" >"$1"
  chmod 644 "$1"
}

case $1 in
  inject)
    [[ -z $INFO ]] || put /etc/syscraft/cluster-info "$INFO"
    [[ -z $HELPERS ]] || put /opt/syscraft/cloudlab-cluster-info.sh "$HELPERS"
    if [[ -n $RESOLVER ]]; then
      [[ ! -L /etc/resolv.conf ]] || rm /etc/resolv.conf
      echo "nameserver $RESOLVER" >/etc/resolv.conf
    fi
    [[ -z $KEPT ]] || echo "Defaults env_keep += \"$KEPT\"" | install -D -m 440 /dev/stdin /etc/sudoers.d/proxy
    # The name of the author's machine must resolve to a lab node, and never to the real machine.
    while read -r name address; do
      [[ -n $name ]] || continue
      read -r found _ < <(getent -s files ahostsv4 "$name") || found=nothing
      if [[ $found != "$address" ]] || ! grep -qE '^hosts:\s+files\b' /etc/nsswitch.conf; then
        echo "$name must lead to $address, in the lab, from /etc/hosts; it gives $found" >&2
        exit 1
      fi
    done <<<"$ALIASES"
    ;;
  heal) rm -rf /etc/syscraft /opt/syscraft ;;
esac
