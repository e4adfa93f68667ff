"""The `container` backend: podman nodes with systemd and sshd, in a user namespace."""
