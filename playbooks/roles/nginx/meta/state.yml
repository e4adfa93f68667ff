---
churn:
  files: ["/srv/documents/*", "/var/lib/nginx/*"]
trusted_programs: [nginx]
