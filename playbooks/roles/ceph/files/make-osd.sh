#!/bin/sh
# Registers and formats the OSD with the id $1.
set -eu
folder=/var/lib/ceph/osd/ceph-$1
uuid=$(uuidgen)
install -d -m 750 "$folder"
ceph osd new "$uuid" "$1"
ceph auth get-or-create "osd.$1" mon 'allow profile osd' mgr 'allow profile osd' osd 'allow *' -o "$folder/keyring"
chown -R ceph:ceph "$folder"
ceph-osd --id "$1" --mkfs --osd-uuid "$uuid" --setuser ceph --setgroup ceph
