---
- name: Withdraw the runbook
  ansible.builtin.file:
    path: /usr/share/doc/runbooks/cassandra.md
    state: absent
