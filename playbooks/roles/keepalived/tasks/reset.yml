---
- name: Stop keepalived
  ansible.builtin.systemd_service:
    name: keepalived
    enabled: false
    state: stopped

- name: Remove its data and its settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/etc/keepalived/keepalived.conf]
