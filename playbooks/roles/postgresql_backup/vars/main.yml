---
postgresql_backup_version: "{{ postgresql_version | default(15) }}"
postgresql_backup_conf: /etc/postgresql/{{ postgresql_backup_version }}/main/conf.d/archive.conf
