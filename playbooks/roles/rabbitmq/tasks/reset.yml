---
- name: Stop RabbitMQ
  ansible.builtin.systemd_service:
    name: rabbitmq-server
    enabled: false
    state: stopped

- name: Remove its data and its settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/var/lib/rabbitmq/mnesia, /etc/rabbitmq/rabbitmq.conf]
