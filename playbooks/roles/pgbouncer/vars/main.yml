---
pgbouncer_own_settings:
  listen_addr: "*"
  listen_port: 6432
  unix_socket_dir: /var/run/postgresql
  logfile: /var/log/postgresql/pgbouncer.log
  auth_type: scram-sha-256
  auth_file: /etc/pgbouncer/userlist.txt
  pool_mode: transaction
  server_login_retry: 1
