---
- name: Make the cluster
  ansible.builtin.command:
    argv: "{{ postgresql_create + postgresql_initdb_options }}"
    creates: "{{ postgresql_etc }}/postgresql.conf"
  vars:
    postgresql_create:
      [pg_createcluster, "{{ postgresql_version }}", main, --port=5432, --locale=C.UTF-8, --, --data-checksums]

- name: Write the site's settings and its rules for logins
  ansible.builtin.template:
    src: "{{ item | basename }}.j2"
    dest: "{{ postgresql_etc }}/{{ item }}"
    owner: postgres
    group: postgres
    mode: "0640"
  loop: [conf.d/site.conf, pg_hba.conf]
  register: postgresql_files

- name: Start the cluster
  ansible.builtin.systemd_service:
    name: "{{ postgresql_unit }}"
    daemon_reload: true
    enabled: true
    state: "{{ 'restarted' if postgresql_files is changed else 'started' }}"

- name: Make the users and the databases
  ansible.builtin.command:
    argv: "{{ postgresql_psql }}"
    chdir: /
    stdin: "{{ lookup('ansible.builtin.template', 'accounts.sql.j2') }}"
  register: postgresql_accounts
  changed_when: "'CREATE' in postgresql_accounts.stdout"
  no_log: true
