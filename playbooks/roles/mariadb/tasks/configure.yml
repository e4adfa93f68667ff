---
- name: Write the site's settings
  ansible.builtin.copy:
    content: |
      [mysqld]
      bind_address = 0.0.0.0
      skip_name_resolve
      innodb_buffer_pool_size = 32M
      innodb_log_file_size = 16M
    dest: /etc/mysql/mariadb.conf.d/70-site.cnf
    mode: "0644"
  register: mariadb_settings

- name: Start MariaDB
  ansible.builtin.systemd_service:
    name: mariadb
    enabled: true
    state: "{{ 'restarted' if mariadb_settings is changed else 'started' }}"

- name: Make the user and the database
  ansible.builtin.command:
    cmd: mariadb
    stdin: |
      CREATE DATABASE IF NOT EXISTS shop;
      CREATE TABLE IF NOT EXISTS shop.orders (id varchar(64) PRIMARY KEY, body text NOT NULL);
      GRANT ALL ON shop.* TO shop IDENTIFIED BY '{{ mariadb_password }}';
  changed_when: mariadb_settings is changed
  no_log: true
