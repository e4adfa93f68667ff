"""The `libvirt` backend: QEMU virtual machines, with a separate libvirtd for each lab."""
