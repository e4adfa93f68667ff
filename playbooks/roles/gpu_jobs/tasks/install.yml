---
- name: Install what makes the jobs' containers
  ansible.builtin.apt:
    name: bubblewrap
    install_recommends: false
    update_cache: true
