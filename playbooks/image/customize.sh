#!/bin/sh
# Turns a fresh Debian tree into the base image. $1 is its root.
set -eu
root=${1:?}

systemctl() { chroot "$root" systemctl --quiet "$@"; }

systemctl enable systemd-networkd.service
systemctl set-default multi-user.target
# Housekeeping that would wake up in the middle of a trial.
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
  e2scrub_reap.service fstrim.timer systemd-tmpfiles-clean.timer
# Nobody logs in on a console, and these cannot be mounted in a user namespace.
systemctl mask getty.target console-getty.service systemd-logind.service dev-hugepages.mount \
  sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount systemd-journald-audit.socket
# ipmitool's event daemon needs a BMC inside the machine.
systemctl mask ipmievd.service
# Only this package's program is used, to write the journal of a node's past.
systemctl mask systemd-journal-remote.socket systemd-journal-gatewayd.socket systemd-journal-upload.service
rm -f "$root"/etc/cron.d/e2scrub_all "$root"/etc/cron.daily/*
# A snapshot may be days old when it boots. Logs are rotated at midnight, and not to catch up.
mkdir -p "$root/etc/systemd/system/logrotate.timer.d"
printf '[Timer]\nPersistent=false\n' >"$root/etc/systemd/system/logrotate.timer.d/site.conf"

cat >"$root/etc/ssh/sshd_config.d/10-site.conf" <<'CONF'
HostKey /etc/ssh/ssh_host_ed25519_key
PasswordAuthentication no
MaxStartups 100
CONF
install -d -m 700 "$root/root/.ssh"
echo 'LANG=C.UTF-8' >"$root/etc/default/locale"
: >"$root/etc/motd"

# Each node gets its own identity, and nothing of the machine that built it.
rm -f "$root"/etc/ssh/ssh_host_* "$root/etc/hostname" "$root/var/lib/dbus/machine-id"
: >"$root/etc/resolv.conf"
rm -f "$root/etc/apt/apt.conf.d/99mmdebstrap"
mv "$root/etc/dpkg/dpkg.cfg.d/99mmdebstrap" "$root/etc/dpkg/dpkg.cfg.d/minimal"
# The controller's mirror may hold a login. Builds bring their own list.
if grep -q '://[^/]*@' "$root/etc/apt/sources.list"; then
  : >"$root/etc/apt/sources.list"
fi
