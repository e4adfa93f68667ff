---
- name: Stop the site's units
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: false
    state: stopped
  loop: "{{ site_files_units }}"
  failed_when: false

- name: Remove the site's files
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ site_files_paths }}"
