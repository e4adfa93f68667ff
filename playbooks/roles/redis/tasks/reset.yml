---
- name: Stop Redis
  ansible.builtin.systemd_service:
    name: redis-server
    enabled: false
    state: stopped

- name: Drop the site's settings from the configuration
  ansible.builtin.lineinfile:
    path: /etc/redis/redis.conf
    line: include /etc/redis/site.conf
    state: absent

- name: Remove the data and the site's settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/var/lib/redis/appendonlydir, /var/lib/redis/dump.rdb, /etc/redis/site.conf]
