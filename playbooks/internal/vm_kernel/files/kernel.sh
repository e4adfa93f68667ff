#!/bin/sh
# Leaves /boot/kernel and /boot/initramfs, for QEMU to boot without a boot loader.
set -eu
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -y -qq --no-install-recommends tiny-initramfs-core
# Unpacked and not installed: its scripts would build the usual initramfs, which slows every emulated boot.
package=$(apt-cache depends "linux-image-cloud-$(dpkg --print-architecture)" | sed -n 's/^ *Depends: //p' | head -n 1)
version=${package#linux-image-}
cd "$(mktemp -d)"
apt-get download -qq "$package"
dpkg-deb --fsys-tarfile ./*.deb | tar -x --keep-directory-symlink -C / ./boot ./lib
depmod "$version"
mktirfs -m no -M no --include-modules=virtio_pci,virtio_blk,ext4 -o "/boot/initrd.img-$version" "$version"
ln "/boot/vmlinuz-$version" /boot/kernel
ln "/boot/initrd.img-$version" /boot/initramfs
chmod 644 /boot/initramfs
echo '/dev/vda / ext4 defaults,noatime 0 0' >/etc/fstab
