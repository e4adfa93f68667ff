---
- name: Describe the shared address
  ansible.builtin.copy:
    content: |
      vrrp_instance edge {
          interface {{ node_networks.management.device }}
          virtual_router_id 51
          priority {{ 150 - stack_role.nodes.index(inventory_hostname) }}
          advert_int {{ 0.5 * lab_slowness }}
          version 3
          virtual_ipaddress {
              {{ node_networks.management.address.rpartition('.')[0] }}.{{ keepalived_host }}/32
          }
      }
    dest: /etc/keepalived/keepalived.conf
    mode: "0644"
  register: keepalived_settings

- name: Start keepalived
  ansible.builtin.systemd_service:
    name: keepalived
    enabled: true
    state: "{{ 'restarted' if keepalived_settings is changed else 'started' }}"
