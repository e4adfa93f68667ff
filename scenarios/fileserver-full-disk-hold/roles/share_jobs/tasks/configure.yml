---
- name: Make the jobs' folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: [/srv/share/.snapshots, /srv/share/.spool, /srv/share/.index, /var/lib/share, /var/backups/share]

- name: Install the jobs, their settings and their schedule
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "{{ item.mode }}"
    directory_mode: "0755"
  loop:
    - { src: bin/, dest: /usr/local/sbin/, mode: "0755" }
    - { src: etc/, dest: /etc/share/, mode: "0644" }
    - { src: share-nightly.cron, dest: /etc/cron.d/share-nightly, mode: "0644" }
