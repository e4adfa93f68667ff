"""The `libvirt` backend: QEMU machines, under a libvirtd that each lab has to itself."""
