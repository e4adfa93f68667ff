---
ceph_nodes: "{{ stack_role.nodes | select('in', groups.all) | list }}"
ceph_monitors: "{{ ceph_nodes[:3] }}"
ceph_first: "{{ ceph_nodes[0] }}"
ceph_first_osd: "{{ ceph_nodes.index(inventory_hostname) * ceph_osds_per_node }}"
ceph_osd_ids: "{{ range(ceph_first_osd | int, ceph_first_osd | int + ceph_osds_per_node) | list }}"
ceph_monitor_addresses: "{{ ceph_monitors | map('extract', hostvars, ['node_networks', 'cluster', 'address']) | list }}"
