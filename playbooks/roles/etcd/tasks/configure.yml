---
- name: Write the member's settings
  ansible.builtin.template:
    src: etcd.j2
    dest: /etc/default/etcd
    mode: "0644"
  register: etcd_settings

- name: Start etcd
  ansible.builtin.systemd_service:
    name: etcd
    enabled: true
    state: "{{ 'restarted' if etcd_settings is changed else 'started' }}"
