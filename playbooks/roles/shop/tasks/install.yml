---
- name: Install nginx and the services' libraries
  ansible.builtin.apt:
    name: [nginx, openssl, python3-prometheus-client, python3-psycopg2, python3-redis]
    install_recommends: false
    update_cache: true

- name: Keep nginx and Redis from starting on every node # noqa: command-instead-of-module
  ansible.builtin.command: systemctl disable nginx redis-server
  changed_when: true

- name: Add the services' user
  ansible.builtin.user:
    name: shop
    system: true
    create_home: false
    shell: /usr/sbin/nologin
