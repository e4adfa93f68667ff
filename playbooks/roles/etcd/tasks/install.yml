---
- name: Install etcd
  ansible.builtin.apt:
    name: [etcd-server, etcd-client]
    install_recommends: false
    update_cache: true

# All nodes share the image, and not all of them are to run it.
- name: Keep it from starting at boot # noqa: command-instead-of-module
  ansible.builtin.command:
    cmd: systemctl disable etcd
  changed_when: true
