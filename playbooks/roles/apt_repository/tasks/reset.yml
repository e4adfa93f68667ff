---
- name: Make apt forget the repository
  ansible.builtin.file:
    path: /etc/apt/sources.list.d/offline.list
    state: absent
