---
- name: Withdraw the runbooks
  ansible.builtin.file:
    path: /usr/share/doc/runbooks/{{ item | basename }}
    state: absent
  loop: "{{ query('ansible.builtin.fileglob', runbooks_source ~ '/*') }}"
