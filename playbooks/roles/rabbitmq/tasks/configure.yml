---
- name: Write the settings
  ansible.builtin.copy:
    content: "{{ item.value }}"
    dest: /etc/rabbitmq/{{ item.key }}
    owner: rabbitmq
    mode: "0640"
  loop: "{{ rabbitmq_files | dict2items }}"
  no_log: true
  vars:
    rabbitmq_files:
      rabbitmq.conf: |
        default_user = shop
        default_pass = {{ rabbitmq_password }}
        total_memory_available_override_value = 512MB
      # Erlang's schedulers spin while they wait, unless they are told not to.
      rabbitmq-env.conf: |
        NODENAME=rabbit@localhost
        SERVER_ADDITIONAL_ERL_ARGS="+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none"
        CTL_ERL_ARGS="+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none"

- name: Start RabbitMQ
  ansible.builtin.systemd_service:
    name: rabbitmq-server
    enabled: true
    state: started

- name: Give the clients their login
  ansible.builtin.copy:
    content: amqp://shop:{{ rabbitmq_password }}@{{ inventory_hostname }}/%2f
    dest: /etc/amqp-url
    mode: "0600"
  delegate_to: "{{ item }}"
  loop: "{{ rabbitmq_clients }}"
  no_log: true
