---
churn:
  files: [/var/lib/prometheus/metrics2/*, /var/lib/prometheus/alertmanager/*, /var/spool/rsyslog/*]
  ports: ["udp/ephemeral (jaeger*"]
