---
- name: Create the keyspace and its table
  ansible.builtin.command:
    argv: [cqlsh, --request-timeout=120]
    stdin: "{{ lookup('ansible.builtin.template', 'schema.cql.j2') }}"
  changed_when: true
  when: inventory_hostname == cassandra_ring[0]

- name: Wait until the node has the table
  ansible.builtin.command:
    argv: [cqlsh, --execute, "CONSISTENCY ALL; SELECT id FROM {{ cassandra_keyspace }}.{{ cassandra_table }} LIMIT 1"]
  register: cassandra_read
  until: cassandra_read.rc == 0
  retries: 60
  delay: 1
  changed_when: false

- name: Load the site's other keyspaces
  ansible.builtin.command:
    argv: [cqlsh, --request-timeout=120]
    stdin: "{{ cassandra_more_cql }}"
  register: cassandra_loaded
  until: cassandra_loaded.rc == 0
  retries: 30
  delay: 1
  changed_when: true
  when: cassandra_more_cql | length > 0 and inventory_hostname == cassandra_ring[0]
