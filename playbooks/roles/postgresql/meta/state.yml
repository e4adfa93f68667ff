---
churn:
  files:
    - /var/lib/postgresql/[0-9][0-9]/main/*
    - /var/lib/postgresql/.*_history
    - /var/lib/postgresql/.lesshst
    - /var/lib/postgresql/.viminfo
    - /var/lib/postgresql/.local*
    - /dev/shm/PostgreSQL.*
  processes: ["postgresql@[0-9][0-9]-main.service: *"]
trusted_programs: [psql, runuser, /usr/lib/postgresql/*/bin/*]
