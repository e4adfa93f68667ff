---
- name: Install the object server
  ansible.builtin.copy:
    src: object-server
    dest: /usr/local/bin/
    mode: "0755"

- name: Install its unit
  ansible.builtin.template:
    src: object-server.service.j2
    dest: /etc/systemd/system/object-server.service
    mode: "0644"
