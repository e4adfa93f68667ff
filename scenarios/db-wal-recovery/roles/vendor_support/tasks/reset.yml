---
- name: Remove the vendor's support tool
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/usr/local/sbin/support-bundle, /etc/support-bundle]
