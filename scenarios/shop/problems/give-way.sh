#!/bin/bash
# Puts the shop's services behind all else. More workers would do too, but starve sshd and the exporters as well.
set -euo pipefail

case $1 in
  inject) ps -L -u shop -o tid= | xargs setpriv --reuid=shop renice -n 19 >/dev/null || true ;;
  is-active) [[ $(ps -u shop -o nice=) == *19* ]] ;;
  heal) ps -u shop -o unit= | xargs -r systemctl restart ;;
esac
