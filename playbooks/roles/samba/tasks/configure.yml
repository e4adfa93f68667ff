---
- name: Make the inbox
  ansible.builtin.file:
    path: "{{ samba_path }}/inbox"
    state: directory
    owner: share
    group: share
    mode: "0755"

- name: Define the share, and have it wait for its file system
  ansible.builtin.template:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "0644"
  loop:
    - { src: smb.conf.j2, dest: /etc/samba/smb.conf }
    - { src: mount.conf.j2, dest: /etc/systemd/system/smbd.service.d/mount.conf }
  register: samba_settings

- name: Start Samba
  ansible.builtin.systemd_service:
    name: smbd
    enabled: true
    daemon_reload: true
    state: "{{ 'restarted' if samba_settings is changed else 'started' }}"
