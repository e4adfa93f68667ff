---
# Whatever was written here would vanish under the mount, so nobody may, not even after a chown.
- name: Make an empty mount point that cannot be used by itself
  ansible.builtin.file:
    path: "{{ mount_point_path }}"
    state: directory
    owner: root
    group: root
    mode: "0700"
    attributes: +i
