---
- name: Unmount and remove the volumes
  ansible.builtin.script:
    cmd: remove.sh {{ item.path }} /var/lib/volumes/{{ volumes_at }}.img
  loop: "{{ node_volumes }}"
  loop_control:
    index_var: volumes_at
  register: volumes_removed
  changed_when: "'removed' in volumes_removed.stdout"
