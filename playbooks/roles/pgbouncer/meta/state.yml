---
trusted_programs: [pgbouncer]
read_only:
  files:
    - /etc/pgbouncer/*.ini
