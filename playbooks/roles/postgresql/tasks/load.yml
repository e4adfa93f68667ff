---
- name: Give each empty database its schema
  ansible.builtin.command:
    argv: "{{ postgresql_psql + ['--single-transaction', '--file=-', item.name] }}"
    chdir: /
    stdin: "{{ lookup('ansible.builtin.template', 'schema.sql.j2') }}"
  loop: "{{ postgresql_databases | selectattr('schema', 'defined') }}"
  register: postgresql_schema
  changed_when: "'CREATE' in postgresql_schema.stdout"
