"""The `metal` backend: real hosts from an Ansible inventory, which are leased for a lab and then cleaned."""
