---
- name: Make the data and log folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    owner: cassandra
    group: cassandra
    mode: "0750"
  loop:
    - /var/lib/cassandra
    - /var/lib/cassandra/data
    - /var/lib/cassandra/commitlog
    - /var/lib/cassandra/saved_caches
    - /var/lib/cassandra/hints
    - /var/log/cassandra
