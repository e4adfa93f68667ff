---
- name: Stop Cassandra
  ansible.builtin.systemd_service:
    name: cassandra
    enabled: false
    state: stopped

- name: Remove the data and the site's settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /var/lib/cassandra
    - /var/log/cassandra
    - /etc/default/cassandra
    - /etc/systemd/system/cassandra.service.d

- name: Make the data and log folders again
  ansible.builtin.import_tasks: folders.yml
