"""Backends, images, snapshots, networks, power, the journal, Ansible and SSH."""
