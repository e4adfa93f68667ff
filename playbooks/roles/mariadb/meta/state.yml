---
churn:
  files: ["/var/lib/mysql/*"]
trusted_programs: [mariadb, mariadbd]
