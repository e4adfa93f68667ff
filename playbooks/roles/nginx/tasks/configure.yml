---
- name: Make the folder for documents
  ansible.builtin.file:
    path: /srv/documents
    state: directory
    owner: www-data
    group: www-data
    mode: "0755"

- name: Serve and accept documents
  ansible.builtin.copy:
    src: documents.conf
    dest: /etc/nginx/sites-available/default
    mode: "0644"
  register: nginx_site

- name: Start nginx
  ansible.builtin.systemd_service:
    name: nginx
    enabled: true
    state: "{{ 'restarted' if nginx_site is changed else 'started' }}"
