---
# On the controller, so that the CA's key is on no node.
- name: Issue the node's certificate
  ansible.builtin.command:
    argv:
      - bash
      - "{{ role_path }}/files/issue.sh"
      - "{{ controller_scratch }}/site-ca"
      - "{{ site_ca_days }}"
      - "{{ inventory_hostname }}"
      - DNS:{{ inventory_hostname }},DNS:{{ inventory_hostname }}-mgmt,IP:{{ node_networks.cluster.address }},IP:{{ node_networks.management.address }}
    creates: "{{ controller_scratch }}/site-ca/{{ inventory_hostname }}.crt"
  delegate_to: localhost

- name: Install it, with its key and the CA's certificate
  ansible.builtin.copy:
    src: "{{ controller_scratch }}/site-ca/{{ item.src }}"
    dest: "{{ item.dest }}"
    owner: "{{ item.owner | default('root') }}"
    mode: "{{ item.mode | default('0644') }}"
    directory_mode: "0755"
  loop:
    - { src: ca.crt, dest: /etc/ssl/site/ }
    - { src: ca.crt, dest: /usr/local/share/ca-certificates/site-ca.crt }
    - { src: "{{ inventory_hostname }}.crt", dest: /etc/ssl/site/host.crt }
    - { src: "{{ inventory_hostname }}.key", dest: /etc/ssl/site/host.key, mode: "0400", owner: "{{ site_ca_key_owner }}" }
  register: site_ca_installed

- name: Trust the CA  # noqa: no-handler
  ansible.builtin.command: update-ca-certificates
  changed_when: true
  when: site_ca_installed is changed
