---
ceph_fsid: 6f1d2c5e-8a47-4b3b-9d52-0c7e41a9b8d3
# Every node of the role runs OSDs. The first three also run monitors, and the first the manager.
ceph_osds_per_node: 2
# Each OSD is BlueStore in a sparse file of this size.
ceph_osd_size_mb: 2048

ceph_pool: archive
ceph_pool_pgs: 16
# More keys for the [global] section of ceph.conf.
ceph_settings: {}
# Entries of the configuration database, each a `who`, a `name` and a `value`.
ceph_database: []
