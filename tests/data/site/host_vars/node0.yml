banner_rack: r7
# The team's real host. The lab's node must be used instead.
ansible_host: store1.invalid
