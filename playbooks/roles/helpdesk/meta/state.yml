---
churn:
  files: ["/var/lib/tickets/*"]
