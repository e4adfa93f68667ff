---
- name: Leave the node a token that expired yesterday
  hosts: all
  gather_facts: false
  vars:
    days: -1
  tasks:
    - name: Replace its token
      ansible.builtin.import_tasks: token.yml
