---
- name: Install MariaDB
  ansible.builtin.apt:
    name: mariadb-server
    install_recommends: false
    update_cache: true

# All nodes share the image, and not all of them are to run it.
- name: Keep it from starting at boot # noqa: command-instead-of-module
  ansible.builtin.command:
    cmd: systemctl disable mariadb
  changed_when: true
