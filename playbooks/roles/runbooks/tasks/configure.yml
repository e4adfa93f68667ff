---
- name: Publish the runbooks
  ansible.builtin.copy:
    src: "{{ runbooks_source }}/"
    dest: /usr/share/doc/runbooks/
    mode: "0644"
    directory_mode: "0755"
