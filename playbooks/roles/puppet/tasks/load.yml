---
- name: Publish the site's code
  ansible.builtin.script: publish.sh {{ puppet_first_commit | quote }}
  register: puppet_published
  changed_when: "'published' in puppet_published.stdout"
  when: inventory_hostname == puppet_repository_node

- name: Apply it
  ansible.builtin.command: run-puppet --color=false
  register: puppet_applied
  changed_when: "'/Stage[' in puppet_applied.stdout"

- name: Apply it regularly
  ansible.builtin.systemd_service:
    name: puppet-run.timer
    enabled: true
    daemon_reload: true
    state: started
