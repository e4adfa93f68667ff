---
- name: Unmount whatever is there
  ansible.builtin.command:
    argv: [umount, --lazy, "{{ mount_point_path }}"]
  register: mount_point_unmounted
  changed_when: mount_point_unmounted.rc == 0
  failed_when: false

- name: Let the folder be changed again
  ansible.builtin.command:
    argv: [chattr, -i, "{{ mount_point_path }}"]
    removes: "{{ mount_point_path }}"

- name: Remove it
  ansible.builtin.file:
    path: "{{ mount_point_path }}"
    state: absent
