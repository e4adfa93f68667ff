---
# Every disk of the node's, since a spare may have become a member.
- name: Take the array apart
  ansible.builtin.script: >-
    destroy.sh {{ mdraid_device | quote }} {{ mdraid_path | quote }}
    {{ node_disks.values() | map('quote') | join(' ') }}
  changed_when: true
