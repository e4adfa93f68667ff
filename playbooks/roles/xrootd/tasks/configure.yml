---
- name: Make the folders for data and keys
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    owner: xrootd
    group: xrootd
    mode: "0755"
  loop: "{{ xrootd_part.folders }}"

- name: Install the federation's programs
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: /usr/local/bin/
    mode: "0755"
  loop: "{{ xrootd_part.programs }}"

- name: Install their library and the units
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "0644"
    directory_mode: "0755"
  loop:
    - { src: federation.py, dest: /usr/local/lib/federation/ }
    - { src: "{{ xrootd_part.units | first }}", dest: /etc/systemd/system/ }
    - { src: site.conf, dest: /etc/systemd/system/xrootd@.service.d/ }

- name: Write the settings
  ansible.builtin.template:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "{{ item.mode | default('0644') }}"
  loop: "{{ xrootd_part.settings + [{'src': 'scitokens.cfg.j2', 'dest': '/etc/xrootd/scitokens.cfg'}] }}"
  register: xrootd_settings

- name: Make the origin's key
  ansible.builtin.command:
    cmd: token-issuer new-key
    creates: /var/lib/token-issuer/issuer.pem
  when: inventory_hostname in xrootd_namespaces

- name: Start the services
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: true
    daemon_reload: "{{ item == xrootd_part.units | first }}"
    state: "{{ 'restarted' if xrootd_settings is changed else 'started' }}"
  loop: "{{ xrootd_part.units }}"
