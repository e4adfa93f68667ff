#!/bin/bash
# Upgrades the driver's $PACKAGES, and no others.
set -euo pipefail
read -ra names <<<"$PACKAGES"

install_at() {
  for name in "${names[@]}"; do dpkg --install "/var/cache/gpu-packages/gpu-${name}_$1.deb"; done
  [[ $PACKAGES != *fabricmanager* ]] || systemctl restart gpu-fabricmanager
}

case $1 in
  inject) install_at 550.127.05 ;;
  is-active) [[ $(dpkg-query -W -f '${Version}' "gpu-${names[0]}") == 550.127.05 ]] ;;
  heal) install_at 550.90.07 ;;
esac
