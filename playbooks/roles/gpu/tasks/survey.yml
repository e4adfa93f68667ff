---
- name: Look for real GPUs
  ansible.builtin.command:
    argv: [python3, "-"]
    stdin: "{{ lookup('ansible.builtin.file', 'real_gpus.py') }}"
  register: gpu_survey
  changed_when: false
