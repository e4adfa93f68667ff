---
- name: Install Debian's tools for PostgreSQL clusters
  ansible.builtin.apt:
    name: postgresql-common
    install_recommends: false
    update_cache: true

# All nodes share the image, and not all of them are to run a server.
- name: Keep the package from making a cluster
  ansible.builtin.lineinfile:
    path: /etc/postgresql-common/createcluster.conf
    regexp: ^#? *create_main_cluster
    line: create_main_cluster = false

- name: Install PostgreSQL
  ansible.builtin.apt:
    name: postgresql-{{ postgresql_version }}
    install_recommends: false
