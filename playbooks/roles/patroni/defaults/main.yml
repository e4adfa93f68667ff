---
# The node that runs the `etcd` role.
patroni_etcd: node0
patroni_password: "{{ lookup('lab_secret', 'postgresql_shop') }}"
