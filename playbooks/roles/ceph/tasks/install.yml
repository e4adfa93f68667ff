---
- name: Install Ceph
  ansible.builtin.apt:
    name: [ceph-mgr, ceph-mon, ceph-osd, python3-rados]
    install_recommends: false
    update_cache: true

# The package does not, and the manager may not write there, so it would compile them at every start.
- name: Compile the manager's modules
  ansible.builtin.command:
    cmd: python3 -m compileall -q /usr/share/ceph/mgr
    creates: /usr/share/ceph/mgr/__pycache__
