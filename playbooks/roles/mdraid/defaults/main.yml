---
# Names of the node's `disks`, in the array's order. They are overwritten.
mdraid_members: []
mdraid_device: /dev/md0
mdraid_level: 10
mdraid_chunk_kb: 512
# Where its ext4 file system is mounted.
mdraid_path: /srv/share
