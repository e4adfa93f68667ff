---
- name: Describe the ring
  ansible.builtin.template:
    src: cassandra.yaml.j2
    dest: /etc/cassandra/cassandra.yaml
    mode: "0644"
  vars:
    cassandra_yaml: "{{ cassandra_stock_settings | combine(cassandra_ring_settings, cassandra_settings) }}"
    cassandra_yaml_seeds: "{{ cassandra_seeds }}"
  register: cassandra_described

- name: Size the JVM
  ansible.builtin.template:
    src: default.j2
    dest: /etc/default/cassandra
    mode: "0644"
  register: cassandra_sized

- name: Tune the unit, and make it wait for the client port
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "{{ item.mode }}"
    directory_mode: "0755"
  loop:
    - { src: await-clients-port, dest: /usr/local/lib/cassandra/, mode: "0755" }
    - { src: site.conf, dest: /etc/systemd/system/cassandra.service.d/, mode: "0644" }

- name: Start Cassandra
  ansible.builtin.systemd_service:
    name: cassandra
    enabled: true
    daemon_reload: true
    state: "{{ 'restarted' if cassandra_described is changed or cassandra_sized is changed else 'started' }}"

- name: Wait until the node sees the whole ring
  ansible.builtin.command: nodetool status
  register: cassandra_status
  until: cassandra_status.stdout_lines | select('match', 'UN ') | list | length == cassandra_ring | length
  retries: 60
  delay: 1
  changed_when: false
