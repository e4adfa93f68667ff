---
- name: Install nginx
  ansible.builtin.apt:
    name: nginx
    install_recommends: false
    update_cache: true
