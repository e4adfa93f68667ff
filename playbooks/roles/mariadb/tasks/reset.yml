---
- name: Stop MariaDB
  ansible.builtin.systemd_service:
    name: mariadb
    enabled: false
    state: stopped

- name: Remove its data and its settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/var/lib/mysql/shop, /etc/mysql/mariadb.conf.d/70-site.cnf]
