#!/bin/bash
# Makes the store of the monitor $1. The other arguments are every monitor, as NAME=ADDRESS.
# Monitors that must learn each other's names can abort in their first election, so each gets the whole map.
set -euo pipefail
name=$1
shift
members=()
for member; do
  members+=(--addv "${member%=*}" "[v2:${member#*=}:3300,v1:${member#*=}:6789]")
done
map=$(mktemp)
trap 'rm -f "$map"' EXIT
monmaptool --create --clobber --fsid "$(ceph-conf --lookup fsid)" "${members[@]}" "$map"
chown ceph "$map"
ceph-mon --mkfs --id "$name" --monmap "$map" --keyring /etc/ceph/ceph.client.admin.keyring --setuser ceph --setgroup ceph
