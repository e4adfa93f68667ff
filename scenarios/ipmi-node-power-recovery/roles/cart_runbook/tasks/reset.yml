---
- name: Withdraw the runbook
  ansible.builtin.file:
    path: /usr/share/doc/runbooks/carts.md
    state: absent
