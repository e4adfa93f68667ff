---
- name: Make and mount the volumes
  ansible.builtin.script:
    cmd: make.sh {{ item.path }} {{ item.size_mb }} {{ item.inodes }} /var/lib/volumes/{{ volumes_at }}.img
  loop: "{{ node_volumes }}"
  loop_control:
    index_var: volumes_at
  register: volumes_made
  changed_when: "'made' in volumes_made.stdout"
