---
etcd_nodes: "{{ stack_role.nodes | select('in', groups.all) }}"
# true: members and clients need certificates. An earlier role puts ca.crt, member.crt and member.key in /etc/etcd/tls.
etcd_tls: false
