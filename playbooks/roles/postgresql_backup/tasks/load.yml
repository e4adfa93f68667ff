---
# List this role after those that load data.
- name: Take the first base backup
  ansible.builtin.command:
    argv: [runuser, -u, postgres, --, /usr/local/bin/pg-base-backup]
    creates: /var/backups/postgresql/base/*/backup_manifest
