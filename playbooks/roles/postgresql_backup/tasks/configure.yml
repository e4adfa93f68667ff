---
- name: Make the folders for base backups and archived WAL
  ansible.builtin.file:
    path: /var/backups/postgresql/{{ item }}
    state: directory
    owner: postgres
    group: postgres
    mode: "0750"
  loop: [base, wal]

- name: Install the backup commands
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: /usr/local/bin/
    mode: "0755"
  loop: [pg-archive-wal, pg-base-backup]

- name: Archive the WAL
  ansible.builtin.copy:
    src: archive.conf
    dest: "{{ postgresql_backup_conf }}"
    mode: "0644"
  register: postgresql_backup_settings

- name: Start the cluster with archiving on
  ansible.builtin.systemd_service:
    name: postgresql@{{ postgresql_backup_version }}-main
    state: "{{ 'restarted' if postgresql_backup_settings is changed else 'started' }}"
