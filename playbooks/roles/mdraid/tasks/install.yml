---
- name: Install mdadm and iostat
  ansible.builtin.apt:
    name: [mdadm, sysstat]
    install_recommends: false
    update_cache: true

- name: Wait longer at boot for every member
  ansible.builtin.copy:
    src: patience.conf
    dest: /etc/systemd/system/mdadm-last-resort@.timer.d/
    mode: "0644"
    directory_mode: "0755"
