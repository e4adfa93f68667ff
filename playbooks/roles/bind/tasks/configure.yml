---
- name: Answer only for the zone
  ansible.builtin.copy:
    content: |
      options {
          directory "/var/cache/bind";
          recursion no;
          dnssec-validation no;
          notify-delay 0;
          listen-on-v6 { none; };
      };
    dest: /etc/bind/named.conf.options
    mode: "0644"

- name: Declare the zone
  ansible.builtin.template:
    src: named.conf.local.j2
    dest: /etc/bind/named.conf.local
    mode: "0644"
  register: bind_declared

- name: Write the first zone file
  ansible.builtin.copy:
    content: |
      $TTL 60
      @ SOA ns hostmaster 1 3600 600 1209600 60
      @ NS ns
      ns A 192.0.2.53
      {{ bind_records | join('
      ') }}
    dest: /var/lib/bind/{{ bind_zone }}.zone
    owner: bind
    mode: "0644"
    force: false
  when: inventory_hostname == bind_primary

- name: Start BIND, on the primary first
  ansible.builtin.systemd_service:
    name: named
    enabled: true
    state: "{{ 'restarted' if bind_declared is changed else 'started' }}"
  when: item == (inventory_hostname == bind_primary)
  throttle: 1
  loop: [true, false]
