"""The sources of nodes: containers, VMs and real hosts."""
