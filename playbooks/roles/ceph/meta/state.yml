---
churn:
  files:
    - /var/lib/ceph/mon/*
    - /var/lib/ceph/osd/*
    - /var/lib/ceph/crash/*
    - /var/lib/logrotate/*
  # A daemon takes whichever port from 6800 up is free.
  ports: ["tcp/6[89]??"]
trusted_programs:
  - ceph
  - rados
  - ceph-mgr
  - ceph-mon
  - ceph-osd
  - /usr/lib/*/librados.so.*
  - /usr/lib/python3/dist-packages/rados*
  - /usr/local/lib/python3*/dist-packages/rados*
read_only:
  commands:
    - ceph --connect-timeout 20 status
    - ceph --connect-timeout 20 health detail
    - ceph --connect-timeout 20 df
    - ceph --connect-timeout 20 osd tree
    - ceph --connect-timeout 20 osd pool ls detail
    - ceph --connect-timeout 20 osd crush rule dump
