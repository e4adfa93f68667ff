---
- name: Look for the object server
  ansible.builtin.stat:
    path: /etc/systemd/system/object-server.service
  register: ceph_objects_unit

- name: Stop it
  ansible.builtin.systemd_service:
    name: object-server
    enabled: false
    state: stopped
  when: ceph_objects_unit.stat.exists

- name: Remove it, and its key
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /etc/systemd/system/object-server.service
    - /usr/local/bin/object-server
    - /etc/ceph/ceph.client.objects.keyring
