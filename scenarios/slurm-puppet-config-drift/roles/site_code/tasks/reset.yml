---
- name: Remove what the site's code made
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/scratch, /etc/slurm/prolog, /etc/profile.d/idle-timeout.sh]
