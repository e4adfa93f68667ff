---
- name: Install Samba
  ansible.builtin.apt:
    name: [samba, smbclient]
    install_recommends: false
    update_cache: true

# systemd itself may not be running, so no module can do this.
- name: Keep the daemons off until there is a share # noqa: command-instead-of-module
  ansible.builtin.command: systemctl disable smbd nmbd samba-ad-dc
  changed_when: true

- name: Add the account that guests act as
  ansible.builtin.user:
    name: share
    system: true
    create_home: false
    home: /nonexistent
    shell: /usr/sbin/nologin

- name: Make the folder for the unit's settings
  ansible.builtin.file:
    path: /etc/systemd/system/smbd.service.d
    state: directory
    mode: "0755"
