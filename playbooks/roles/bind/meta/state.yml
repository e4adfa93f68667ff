---
churn:
  files: ["/var/lib/bind/*"]
trusted_programs: [named, dig]
