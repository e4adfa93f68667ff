#!/bin/bash
set -euo pipefail

case $1 in
  inject) nft "table inet hardening { chain input { type filter hook input priority 0; tcp dport $PORT drop; }; }" ;;
  is-active) [[ $(nft list table inet hardening) == *drop* ]] ;;
  heal) nft "add table inet hardening; delete table inet hardening" ;;
esac
