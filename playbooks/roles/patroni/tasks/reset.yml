---
- name: Stop Patroni
  ansible.builtin.systemd_service:
    name: patroni
    enabled: false
    state: stopped

- name: Remove its data and its settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/var/lib/postgresql/15/main, /etc/patroni/config.yml]
