---
- name: Take root's logins away
  ansible.builtin.file:
    path: /root/.pg_service.conf
    state: absent
