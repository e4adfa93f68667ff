---
- name: Stop BIND
  ansible.builtin.systemd_service:
    name: named
    enabled: false
    state: stopped

- name: Remove its data and its settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: ["/var/lib/bind/{{ bind_zone }}.zone", "/var/lib/bind/{{ bind_zone }}.zone.jnl"]
