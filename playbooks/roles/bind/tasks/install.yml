---
- name: Install BIND
  ansible.builtin.apt:
    name: [bind9, bind9-utils]
    install_recommends: false
    update_cache: true

# All nodes share the image, and not all of them are to run it.
- name: Keep it from starting at boot # noqa: command-instead-of-module
  ansible.builtin.command:
    cmd: systemctl disable named
  changed_when: true
