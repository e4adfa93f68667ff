---
# For nodes that are not built from our base image: the packages that roles, checks and runbooks count on.
- name: Look for missing packages
  ansible.builtin.command:
    argv: "{{ ['dpkg-query', '--show', '--showformat=${db:Status-Status}\\n'] + toolbox_packages }}"
  register: toolbox_found
  changed_when: false
  failed_when: false

- name: Install them
  ansible.builtin.apt:
    name: "{{ toolbox_packages }}"
    install_recommends: false
    update_cache: true
  when: toolbox_found.stdout_lines != ['installed'] * toolbox_packages | length
