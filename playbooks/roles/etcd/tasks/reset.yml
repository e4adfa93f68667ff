---
- name: Stop etcd
  ansible.builtin.systemd_service:
    name: etcd
    enabled: false
    state: stopped

- name: Remove its data and its settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/var/lib/etcd/default, /etc/default/etcd]
