---
# One step (install, configure, load or reset) of each role in a stack.
- name: Run a step of the stack
  hosts: all
  any_errors_fatal: true
  vars:
    # A folder on the controller for tasks delegated to localhost. It goes with the lab.
    controller_scratch: "{{ lookup('ansible.builtin.env', 'INFRABENCH_SCRATCH') }}"
  tasks:
    - name: Run the step of each role
      ansible.builtin.include_role:
        name: "{{ stack_role.name }}"
        tasks_from: "{{ stack_step }}"
      loop: "{{ stack_roles }}"
      loop_control:
        loop_var: stack_role
      when: inventory_hostname in stack_role.nodes
