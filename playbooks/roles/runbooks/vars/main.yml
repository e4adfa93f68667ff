---
runbooks_source: "{{ lookup('ansible.builtin.env', 'INFRABENCH_RUNBOOKS') }}"
