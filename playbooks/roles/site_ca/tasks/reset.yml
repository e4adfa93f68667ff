---
- name: Remove the certificates and the key
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/etc/ssl/site, /usr/local/share/ca-certificates/site-ca.crt]
  register: site_ca_removed

- name: Stop trusting the CA  # noqa: no-handler
  ansible.builtin.command: update-ca-certificates --fresh
  changed_when: true
  when: site_ca_removed is changed
