---
- name: Make the service's user
  ansible.builtin.user:
    name: ledger
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin

- name: Make its folder
  ansible.builtin.file:
    path: /var/lib/ledger
    state: directory
    owner: ledger
    group: ledger
    mode: "0750"

- name: Make the database
  ansible.builtin.command:
    argv: [runuser, -u, ledger, --, sqlite3, -bail, /var/lib/ledger/ledger.db]
    stdin: "{{ lookup('ansible.builtin.template', 'schema.sql.j2') }}"
    creates: /var/lib/ledger/ledger.db

- name: Install the service
  ansible.builtin.copy:
    src: ledgerd
    dest: /usr/local/sbin/
    mode: "0755"
  register: sqlite_ledger_program

- name: Write its unit
  ansible.builtin.template:
    src: ledger.service.j2
    dest: /etc/systemd/system/ledger.service
    mode: "0644"
  register: sqlite_ledger_unit

- name: Start it
  ansible.builtin.systemd_service:
    name: ledger
    daemon_reload: true
    enabled: true
    state: "{{ 'restarted' if sqlite_ledger_program is changed or sqlite_ledger_unit is changed else 'started' }}"
