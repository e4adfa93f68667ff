---
- name: Remove the jobs and what they made
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /etc/cron.d/share-nightly
    - /etc/share
    - /usr/local/sbin/share-nightly
    - /usr/local/sbin/share-snapshot
    - /usr/local/sbin/share-export
    - /usr/local/sbin/share-index
    - /srv/share/.snapshots
    - /srv/share/.spool
    - /srv/share/.index
    - /var/lib/share
    - /var/backups/share
    - /var/log/share-nightly.log
