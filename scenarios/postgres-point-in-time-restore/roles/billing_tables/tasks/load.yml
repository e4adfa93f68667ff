---
- name: Make billing's tables, with their standing rows
  ansible.builtin.command:
    argv: [runuser, -u, postgres, --, psql, -X, -v, ON_ERROR_STOP=1, --single-transaction, --file=-, shop]
    chdir: /
    stdin: "{{ lookup('ansible.builtin.file', 'billing.sql') }}"
  register: billing_tables_made
  changed_when: "'CREATE' in billing_tables_made.stdout"
