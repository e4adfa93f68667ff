---
- name: Install Redis
  ansible.builtin.apt:
    name: redis-server
    install_recommends: false
    update_cache: true

# All nodes share the image, and not all of them are to run it.
- name: Keep it from starting at boot # noqa: command-instead-of-module
  ansible.builtin.command:
    cmd: systemctl disable redis-server
  changed_when: true
