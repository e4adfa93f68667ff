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
read_only:
  commands:
    - pg_lsclusters
    - runuser -u postgres -- psql -X -c "TABLE pg_stat_activity"
    - runuser -u postgres -- psql -X -c "TABLE pg_stat_replication"
    - runuser -u postgres -- psql -X -c "TABLE pg_stat_archiver"
    - runuser -u postgres -- psql -X -c "TABLE pg_replication_slots"
    - runuser -u postgres -- psql -X -c "TABLE pg_locks"
    - runuser -u postgres -- psql -X -c "TABLE pg_file_settings"
  files:
    - /etc/postgresql
