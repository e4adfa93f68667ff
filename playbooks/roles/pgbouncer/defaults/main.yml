---
# The node that runs the postgresql role, which must come earlier in the stack.
pgbouncer_server: "{{ inventory_hostname }}"
pgbouncer_databases: [shop]
# Written to pgbouncer.ini, over the role's own. Every user of the server may log in, with the same password.
pgbouncer_settings: {}
