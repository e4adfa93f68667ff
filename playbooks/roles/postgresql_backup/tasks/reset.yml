---
- name: Remove the backups, their commands and their settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - "{{ postgresql_backup_conf }}"
    - /usr/local/bin/pg-archive-wal
    - /usr/local/bin/pg-base-backup
    - /var/backups/postgresql
