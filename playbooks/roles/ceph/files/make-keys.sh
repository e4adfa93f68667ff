#!/bin/sh
# Leaves the administrator's key and the monitors' in one keyring, $1.
set -eu
umask 077
ceph-authtool --create-keyring "$1.new" --gen-key --name mon. --cap mon 'allow *'
ceph-authtool "$1.new" --gen-key --name client.admin \
  --cap mon 'allow *' --cap mgr 'allow *' --cap osd 'allow *' --cap mds 'allow *'
mv "$1.new" "$1"
