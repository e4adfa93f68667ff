---
churn:
  files: ["/var/lib/rabbitmq/*"]
  units: ["epmd*"]
  processes: ["rabbitmq-server.service: *", "*: epmd"]
  ports: [tcp/4369, "tcp/356[0-9][0-9]"]
trusted_programs: [rabbitmqctl]
