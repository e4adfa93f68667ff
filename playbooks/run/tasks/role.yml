---
- name: Run the role's step on its own nodes
  ansible.builtin.include_role:
    name: "{{ stack_role.name }}"
    tasks_from: "{{ stack_step }}"
  when: inventory_hostname in stack_role.nodes
