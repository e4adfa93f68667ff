#!/bin/bash
# Clients see every held file, but from the system's disk.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

fix
mv "$held" /var/held
mkdir "$held"
echo "/var/held $held none bind 0 0" >>/etc/fstab
mount "$held"
