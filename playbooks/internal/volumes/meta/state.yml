---
churn:
  files: ["/var/lib/volumes/*.img"]
