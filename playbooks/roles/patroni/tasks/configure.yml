---
- name: Write the member's settings
  ansible.builtin.template:
    src: config.yml.j2
    dest: /etc/patroni/config.yml
    owner: postgres
    group: postgres
    mode: "0640"
  no_log: true

- name: Start Patroni
  ansible.builtin.systemd_service:
    name: patroni
    enabled: true
    state: started

- name: Wait until the member runs as the leader or as a replica
  ansible.builtin.uri:
    url: http://localhost:8008/health
  register: patroni_ready
  until: patroni_ready.status == 200 and (patroni_ready.json.role == 'replica' or not patroni_ready.json.cluster_unlocked | default(false))
  retries: "{{ (60 * lab_slowness) | int }}"
  delay: 1

- name: Make the user and the database on the leader
  ansible.builtin.command:
    argv: [runuser, -u, postgres, --, psql, -XAt, -v, ON_ERROR_STOP=1]
    chdir: /
    stdin: |
      SELECT NOT EXISTS (SELECT FROM pg_database WHERE datname = 'shop') AS is_new \gset
      \if :is_new
      CREATE ROLE shop LOGIN PASSWORD '{{ patroni_password }}';
      CREATE DATABASE shop OWNER shop;
      \connect shop
      SET ROLE shop;
      CREATE TABLE events (id text PRIMARY KEY, body text NOT NULL);
      \endif
  when: patroni_ready.json.role != 'replica'
  register: patroni_database
  changed_when: "'CREATE' in patroni_database.stdout"
  no_log: true
