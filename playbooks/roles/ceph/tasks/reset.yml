---
- name: Stop Ceph
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: stopped
  loop: ["ceph-osd.target", "ceph-mgr.target", "ceph-mon.target"]

- name: Find what each daemon keeps, and the links that enable it
  ansible.builtin.find:
    paths:
      - /var/lib/ceph/mgr
      - /var/lib/ceph/mon
      - /var/lib/ceph/osd
      - /etc/systemd/system/ceph-mgr.target.wants
      - /etc/systemd/system/ceph-mon.target.wants
      - /etc/systemd/system/ceph-osd.target.wants
    file_type: any
  register: ceph_found

- name: Remove them, the settings and the keys
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ ceph_found.files | map(attribute='path') + ['/etc/ceph/ceph.conf', '/etc/ceph/ceph.client.admin.keyring'] }}"

- name: Make systemd forget the links
  ansible.builtin.systemd_service:
    daemon_reload: true
