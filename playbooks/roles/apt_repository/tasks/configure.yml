---
- name: Tell apt about the repository
  ansible.builtin.copy:
    content: |
      deb [trusted=yes] file:/srv/apt ./
    dest: /etc/apt/sources.list.d/offline.list
    mode: "0644"
