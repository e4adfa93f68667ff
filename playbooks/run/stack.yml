---
# Not beside roles/: Ansible looks there first, and a scenario's own role must hide a bundled one.
# One step (install, configure, load or reset) of each role in a stack.
- name: Run a step of the stack
  hosts: all
  any_errors_fatal: true
  vars:
    # A folder on the controller for tasks delegated to localhost. It goes with the lab.
    controller_scratch: "{{ lookup('ansible.builtin.env', 'INFRABENCH_SCRATCH') }}"
  tasks:
    # Every node includes every entry. Skipping some here would let Ansible reorder the roles.
    - name: Take the roles in turn
      ansible.builtin.include_tasks: tasks/role.yml
      loop: "{{ stack_roles }}"
      loop_control:
        loop_var: stack_role
