---
- name: Have the store sign a token
  ansible.builtin.command: /usr/local/bin/store-token issue ml {{ days }}
  delegate_to: node3
  register: token
  changed_when: false
  no_log: true

- name: Give it to the jobs
  ansible.builtin.copy:
    content: "{{ token.stdout }}\n"
    dest: /etc/ml/store-token
    group: ml
    mode: "0640"
  no_log: true
