---
- name: Run the jobs once
  ansible.builtin.command:
    cmd: /usr/local/sbin/share-nightly
    creates: /var/lib/share/catalogue
