---
- name: Write the site's settings
  ansible.builtin.copy:
    src: site.conf
    dest: /etc/redis/site.conf
    mode: "0644"
  register: redis_settings

- name: Include them
  ansible.builtin.lineinfile:
    path: /etc/redis/redis.conf
    line: include /etc/redis/site.conf

- name: Start Redis
  ansible.builtin.systemd_service:
    name: redis-server
    enabled: true
    state: "{{ 'restarted' if redis_settings is changed else 'started' }}"
