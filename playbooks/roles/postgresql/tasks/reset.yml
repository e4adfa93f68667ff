---
- name: Stop the cluster
  ansible.builtin.systemd_service:
    name: "{{ postgresql_unit }}"
    enabled: false
    state: stopped

- name: Remove its data and its settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: ["/var/lib/postgresql/{{ postgresql_version }}/main", "{{ postgresql_etc }}"]
