---
# The shared address is this host number in the management network.
keepalived_host: 100
