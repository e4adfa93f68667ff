---
- name: Write the standing files
  ansible.builtin.script: documents.sh {{ (samba_path ~ '/' ~ item.name) | quote }} {{ item.count }} {{ item.size_kb }}
  loop: "{{ samba_documents }}"
  register: samba_written
  changed_when: "'made ' in samba_written.stdout"
