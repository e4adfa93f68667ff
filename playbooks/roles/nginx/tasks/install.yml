---
- name: Install nginx
  ansible.builtin.apt:
    name: nginx
    install_recommends: false
    update_cache: true

# All nodes share the image, and another service may need port 80.
- name: Keep it from starting at boot # noqa: command-instead-of-module
  ansible.builtin.command:
    argv: [systemctl, disable, nginx]
  changed_when: true
