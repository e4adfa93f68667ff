#!/bin/sh
# Runs last in a user's cloud image: removes what cloud-init and the build gave it, and powers it off.
set -eu
rm -f /etc/netplan/*cloud-init* /etc/network/interfaces.d/*cloud-init* /etc/systemd/network/*cloud-init*
rm -f /etc/udev/rules.d/70-persistent-net.rules /etc/ssh/ssh_host_* /root/.ssh/authorized_keys
rm -f /usr/sbin/policy-rc.d /etc/apt/apt.conf.d/90build-proxy
rm -rf /var/lib/cloud /var/log/cloud-init* /var/log/journal/*
: >/etc/machine-id
sync
systemctl --no-block poweroff
