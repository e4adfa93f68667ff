---
- name: Give root its logins
  ansible.builtin.template:
    src: pg_service.conf.j2
    dest: /root/.pg_service.conf
    mode: "0600"
  no_log: true
