---
- name: Hand the host its certificate
  ansible.builtin.copy:
    src: "{{ cluster_tls }}/host-{{ inventory_hostname }}/"
    dest: /etc/infrabench/tls/
    mode: "0600"
    directory_mode: "0700"
  diff: false
  register: cluster_certified

- name: Describe the services
  ansible.builtin.template:
    src: "{{ playbook_dir }}/cluster/templates/service.j2"
    dest: /etc/systemd/system/infrabench-{{ item }}.service
    mode: "0644"
  loop: "{{ cluster_services }}"
  register: cluster_described

- name: Start them
  ansible.builtin.systemd_service:
    name: infrabench-{{ item }}
    enabled: true
    daemon_reload: true
    state: "{{ 'restarted' if [cluster_installed | default({}), cluster_certified, cluster_described] | select('changed') | list else 'started' }}"
  loop: "{{ cluster_services }}"

- name: Wait until each has said that it is ready
  ansible.builtin.shell: >-
    journalctl --output=cat --lines=20
    _SYSTEMD_INVOCATION_ID="$(systemctl show --value --property=InvocationID infrabench-{{ item }})"
  register: cluster_said
  until: cluster_said.stdout is search('listening at|has joined')
  retries: 100
  delay: 3
  changed_when: false
  loop: "{{ cluster_services }}"
