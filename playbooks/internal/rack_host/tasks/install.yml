---
- name: Install what a jump host needs to call BMCs
  ansible.builtin.apt:
    name: python3-pyghmi
    install_recommends: false
    update_cache: true

- name: Add the site's user
  ansible.builtin.user:
    name: ops
    password: "*"
    shell: /bin/bash

- name: Make its SSH folder
  ansible.builtin.file:
    path: /home/ops/.ssh
    state: directory
    owner: ops
    mode: "0700"

- name: Let it use sudo
  ansible.builtin.copy:
    content: "ops ALL=(ALL) NOPASSWD: ALL\n"
    dest: /etc/sudoers.d/ops
    mode: "0440"
