"""The `metal` backend: real hosts, borrowed from an Ansible inventory and given back clean."""
