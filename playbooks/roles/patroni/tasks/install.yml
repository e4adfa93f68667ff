---
- name: Install PostgreSQL
  ansible.builtin.include_role:
    name: postgresql
    tasks_from: install

- name: Install Patroni
  ansible.builtin.apt:
    name: [patroni, python3-etcd]
    install_recommends: false
