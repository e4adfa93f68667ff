---
rabbitmq_password: "{{ lookup('lab_secret', 'rabbitmq_shop') }}"
# The nodes that get the login, as a URL in /etc/amqp-url.
rabbitmq_clients: []
