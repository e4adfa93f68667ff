---
- name: Install the vendor's support tool
  ansible.builtin.copy:
    src: support-bundle
    dest: /usr/local/sbin/
    mode: "0755"

- name: Make the folder for its settings
  ansible.builtin.file:
    path: /etc/support-bundle
    state: directory
    mode: "0700"
