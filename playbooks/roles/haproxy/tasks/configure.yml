---
- name: Write the settings
  ansible.builtin.copy:
    content: |
      global
          log /dev/log local0 notice
          stats socket /run/haproxy/admin.sock mode 660 level admin
          user haproxy
          group haproxy
          maxconn 500
          nbthread 1

      {{ haproxy_sections }}
    dest: /etc/haproxy/haproxy.cfg
    mode: "0644"
  register: haproxy_settings

- name: Start HAProxy
  ansible.builtin.systemd_service:
    name: haproxy
    enabled: true
    state: "{{ 'restarted' if haproxy_settings is changed else 'started' }}"
