---
- name: Install psql
  ansible.builtin.apt:
    name: postgresql-client
    install_recommends: false
    update_cache: true
