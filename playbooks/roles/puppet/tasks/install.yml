---
- name: Install Puppet
  ansible.builtin.apt:
    name: [git, puppet-agent]
    install_recommends: false
    update_cache: true
