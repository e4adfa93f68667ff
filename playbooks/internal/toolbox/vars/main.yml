---
toolbox_packages: "{{ lookup('ansible.builtin.file', role_path + '/../../image/packages.txt').split() }}"
