---
# One script, since ansible-core has a module for none of this.
- name: Make the array and mount it
  ansible.builtin.script: >-
    create.sh {{ mdraid_device | quote }} {{ mdraid_level }} {{ mdraid_chunk_kb }} {{ mdraid_path | quote }}
    {{ mdraid_members | map('extract', node_disks) | map('quote') | join(' ') }}
  register: mdraid_created
  changed_when: "'made ' in mdraid_created.stdout"
