---
- name: Write ceph.conf
  ansible.builtin.template:
    src: ceph.conf.j2
    dest: /etc/ceph/ceph.conf
    mode: "0644"

- name: Make the cluster's keys
  ansible.builtin.script:
    cmd: make-keys.sh /etc/ceph/ceph.client.admin.keyring
    creates: /etc/ceph/ceph.client.admin.keyring
  when: inventory_hostname == ceph_first

- name: Read them
  ansible.builtin.slurp:
    src: /etc/ceph/ceph.client.admin.keyring
  register: ceph_keyring
  no_log: true
  when: inventory_hostname == ceph_first

- name: Give them to every node
  ansible.builtin.copy:
    content: "{{ hostvars[ceph_first].ceph_keyring.content | b64decode }}"
    dest: /etc/ceph/ceph.client.admin.keyring
    group: ceph
    mode: "0640"
  no_log: true

- name: Set up the monitors
  when: inventory_hostname in ceph_monitors
  block:
    - name: Make the monitor's store
      ansible.builtin.script:
        cmd: make-monitor.sh {{ inventory_hostname }} {{ ceph_monitors | zip(ceph_monitor_addresses) | map('join', '=') | join(' ') }}
        creates: /var/lib/ceph/mon/ceph-{{ inventory_hostname }}/store.db

    - name: Start the monitor
      ansible.builtin.systemd_service:
        name: ceph-mon@{{ inventory_hostname }}
        enabled: true
        state: started

- name: Set up the manager
  when: inventory_hostname == ceph_first
  block:
    - name: Make the manager's folder
      ansible.builtin.file:
        path: /var/lib/ceph/mgr/ceph-{{ inventory_hostname }}
        state: directory
        owner: ceph
        group: ceph
        mode: "0750"

    - name: Make the manager's key
      ansible.builtin.command:
        cmd: >-
          ceph auth get-or-create mgr.{{ inventory_hostname }} mon 'allow profile mgr' osd 'allow *' mds 'allow *'
          -o /var/lib/ceph/mgr/ceph-{{ inventory_hostname }}/keyring
        creates: /var/lib/ceph/mgr/ceph-{{ inventory_hostname }}/keyring

    - name: Start the manager
      ansible.builtin.systemd_service:
        name: ceph-mgr@{{ inventory_hostname }}
        enabled: true
        state: started

- name: Make the OSDs
  ansible.builtin.script:
    cmd: make-osd.sh {{ item }}
    creates: /var/lib/ceph/osd/ceph-{{ item }}/ready
  loop: "{{ ceph_osd_ids }}"

- name: Start the OSDs
  ansible.builtin.systemd_service:
    name: ceph-osd@{{ item }}
    enabled: true
    state: started
  loop: "{{ ceph_osd_ids }}"
