---
- name: Stock the repository
  ansible.builtin.script:
    cmd: stock.sh {{ apt_repository_packages | map('quote') | join(' ') }}
    creates: /srv/apt/Packages
  environment:
    INSTALL_EXCEPT: "{{ apt_repository_install_except }}"
