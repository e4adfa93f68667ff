---
- name: Take the lab's SSH settings
  ansible.builtin.copy:
    content: |
      HostKey /etc/ssh/ssh_host_ed25519_key
      PasswordAuthentication no
      PermitRootLogin prohibit-password
      MaxStartups 100
    dest: /etc/ssh/sshd_config.d/10-site.conf
    mode: "0644"

- name: Keep cloud-init from running again
  ansible.builtin.copy:
    content: ""
    dest: /etc/cloud/cloud-init.disabled
    mode: "0644"

- name: Stop the housekeeping that would wake up in the middle of a trial
  ansible.builtin.file:
    src: /dev/null
    dest: /etc/systemd/system/{{ item }}.timer
    state: link
    force: true
  loop: [apt-daily, apt-daily-upgrade, dpkg-db-backup, e2scrub_all, fstrim, man-db, systemd-tmpfiles-clean]
