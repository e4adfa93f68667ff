---
- name: Stop Samba
  ansible.builtin.systemd_service:
    name: smbd
    enabled: false
    state: stopped

- name: Remove the inbox and the standing files
  ansible.builtin.file:
    path: "{{ samba_path }}/{{ item }}"
    state: absent
  loop: "{{ ['inbox'] + samba_documents | map(attribute='name') | map('split', '/') | map('first') | unique }}"

- name: Remove the wait for the share's file system
  ansible.builtin.file:
    path: /etc/systemd/system/smbd.service.d/mount.conf
    state: absent

- name: Put Debian's settings back
  ansible.builtin.copy:
    src: /usr/share/samba/smb.conf
    dest: /etc/samba/smb.conf
    remote_src: true
    mode: "0644"
