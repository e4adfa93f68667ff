---
# It must exist once every role is loaded: put this role after the one that makes it.
ceph_objects_pool: archive
