# Storage servers with spare disks and Redfish, re-imaged after each trial. The addresses are for documentation.
# Pass this file to -i. Ansible finds group_vars/ and host_vars/ beside it.
infrabench_nodes:
  hosts:
    ceph-admin:
    ceph-1:
    ceph-2:
    ceph-3:
