---
# With the server's very own secrets, the pooler logs in for a client and never holds a password.
- name: Read the users' SCRAM secrets
  ansible.builtin.command:
    argv: [runuser, -u, postgres, --, psql, -XAt, -v, ON_ERROR_STOP=1]
    chdir: /
    stdin: SELECT format('"%s" "%s"', usename, passwd) FROM pg_shadow WHERE passwd IS NOT NULL ORDER BY 1
  delegate_to: "{{ pgbouncer_server }}"
  register: pgbouncer_secrets
  changed_when: false
  no_log: true

- name: Write the settings and the list of users
  ansible.builtin.template:
    src: "{{ item }}.j2"
    dest: /etc/pgbouncer/{{ item }}
    owner: postgres
    group: postgres
    mode: "0640"
  loop: [pgbouncer.ini, userlist.txt]
  register: pgbouncer_files
  diff: false

- name: Start PgBouncer
  ansible.builtin.systemd_service:
    name: pgbouncer
    enabled: true
    state: "{{ 'restarted' if pgbouncer_files is changed else 'started' }}"
