---
- name: Install what the site's files need
  ansible.builtin.apt:
    name: "{{ site_files_packages }}"
    install_recommends: false
    update_cache: true
  when: site_files_packages | length > 0
