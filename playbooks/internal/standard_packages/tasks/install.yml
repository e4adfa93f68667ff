---
# For stacks with ordinary roles: what those roles expect of a Debian server, and the base image lacks.
- name: Install Debian's standard tools
  ansible.builtin.apt:
    name: [acl, bzip2, gnupg, locales, lsb-release, python3-debian, python3-packaging, tzdata, unzip, wget, xz-utils]
    install_recommends: false
    update_cache: true
