---
- name: Set up the cluster through its first node
  when: inventory_hostname == ceph_first
  block:
    - name: Fill the configuration database
      ansible.builtin.command:
        argv: [ceph, config, set, "{{ item.who }}", "{{ item.name }}", "{{ item.value }}"]
      loop: "{{ ceph_database }}"
      changed_when: true

    - name: Wait for every OSD
      ansible.builtin.command: ceph osd stat --format json
      register: ceph_osd_stat
      until: (ceph_osd_stat.stdout | from_json).num_up_osds == ceph_nodes | length * ceph_osds_per_node
      retries: 120
      delay: 1
      changed_when: false

    - name: Make the pool
      ansible.builtin.command: ceph osd pool {{ item }}
      loop:
        - create {{ ceph_pool }} {{ ceph_pool_pgs }}
        - application enable {{ ceph_pool }} objects
      changed_when: true
