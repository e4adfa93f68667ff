---
- name: Stop HAProxy
  ansible.builtin.systemd_service:
    name: haproxy
    enabled: false
    state: stopped

- name: Remove its data and its settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/etc/haproxy/haproxy.cfg]
