---
- name: Install the kernel and make its initramfs
  ansible.builtin.script: kernel.sh
  changed_when: true
