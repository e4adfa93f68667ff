---
- name: Install PgBouncer
  ansible.builtin.apt:
    name: [pgbouncer, postgresql-client]
    install_recommends: false
    update_cache: true

- name: Keep it from starting on every node that shares the image
  ansible.builtin.file:
    path: /etc/systemd/system/multi-user.target.wants/pgbouncer.service
    state: absent
