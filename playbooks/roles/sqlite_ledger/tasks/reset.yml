---
- name: Look for the service
  ansible.builtin.stat:
    path: /etc/systemd/system/ledger.service
  register: sqlite_ledger_installed

- name: Stop it
  ansible.builtin.systemd_service:
    name: ledger
    enabled: false
    state: stopped
  when: sqlite_ledger_installed.stat.exists

- name: Remove it, with its data
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/etc/systemd/system/ledger.service, /usr/local/sbin/ledgerd, /var/lib/ledger]

- name: Remove its user
  ansible.builtin.user:
    name: ledger
    state: absent
