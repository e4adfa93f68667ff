---
- name: Install the ticket command
  ansible.builtin.copy:
    src: ticket
    dest: /usr/local/bin/ticket
    mode: "0755"

- name: Make the queue
  ansible.builtin.file:
    path: /var/lib/tickets
    state: directory
    mode: "0755"
