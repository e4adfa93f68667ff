---
- name: Give the node a token that is valid
  hosts: all
  gather_facts: false
  vars:
    days: 3650
  tasks:
    - name: Replace its token
      ansible.builtin.import_tasks: token.yml
