---
postgresql_unit: postgresql@{{ postgresql_version }}-main
postgresql_etc: /etc/postgresql/{{ postgresql_version }}/main
postgresql_psql: [runuser, -u, postgres, --, psql, -XAt, -v, ON_ERROR_STOP=1]
postgresql_own_settings:
  listen_addresses: "*"
  shared_buffers: 32MB
  ssl: "off"
  log_statement: ddl
