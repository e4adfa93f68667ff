---
- name: Remove the queue and its command
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/var/lib/tickets, /usr/local/bin/ticket]
