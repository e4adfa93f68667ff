---
- name: Stop nginx
  ansible.builtin.systemd_service:
    name: nginx
    enabled: false
    state: stopped

- name: Remove the documents
  ansible.builtin.file:
    path: /srv/documents
    state: absent
