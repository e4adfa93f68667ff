---
- name: Make a key for this pool alone
  ansible.builtin.command:
    cmd: >-
      ceph auth get-or-create client.objects mon 'allow r' osd 'allow rw pool={{ ceph_objects_pool }}'
      -o /etc/ceph/ceph.client.objects.keyring
    creates: /etc/ceph/ceph.client.objects.keyring

- name: Keep it to the server's user
  ansible.builtin.file:
    path: /etc/ceph/ceph.client.objects.keyring
    owner: ceph
    mode: "0600"

- name: Start the object server
  ansible.builtin.systemd_service:
    name: object-server
    daemon_reload: true
    enabled: true
    state: started
