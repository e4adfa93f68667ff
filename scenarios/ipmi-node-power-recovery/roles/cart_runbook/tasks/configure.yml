---
- name: Publish the runbook
  ansible.builtin.copy:
    src: carts.md
    dest: /usr/share/doc/runbooks/
    mode: "0644"
    directory_mode: "0755"
