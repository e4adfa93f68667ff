---
- name: Install the runner and its settings
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "{{ item.mode | default('0644') }}"
    directory_mode: "0755"
  loop:
    - { src: run-puppet, dest: /usr/local/sbin/, mode: "0755" }
    - { src: puppet-run.service, dest: /etc/systemd/system/ }
    - { src: puppet.conf, dest: /etc/puppet/ }
    - { src: facter.conf, dest: /etc/facter/ }
    - { src: gitconfig, dest: /etc/ }

- name: Say where the code comes from, and how often
  ansible.builtin.template:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "0644"
  loop:
    - { src: default.j2, dest: /etc/default/run-puppet }
    - { src: puppet-run.timer.j2, dest: /etc/systemd/system/puppet-run.timer }

- name: Make the site repository and its working copy  # noqa: command-instead-of-module
  ansible.builtin.command:
    cmd: git {{ item.command }} {{ item.path }}
    creates: "{{ item.path }}"
  loop:
    - { command: init --bare --shared=0600, path: /srv/git/puppet.git }
    - { command: clone /srv/git/puppet.git, path: /srv/puppet }
  when: inventory_hostname == puppet_repository_node
