---
- name: Stop PgBouncer
  ansible.builtin.systemd_service:
    name: pgbouncer
    enabled: false
    state: stopped

- name: Remove the settings and the list of users
  ansible.builtin.file:
    path: /etc/pgbouncer/{{ item }}
    state: absent
  loop: [pgbouncer.ini, userlist.txt]
