---
- name: Start to download the jars and cqlsh to the controller # noqa: run-once[task]
  ansible.builtin.command:
    argv: [bash, "{{ role_path }}/files/fetch.sh", "{{ controller_scratch }}", "{{ ansible_playbook_python }}"]
    creates: "{{ controller_scratch }}/cassandra.tar"
  delegate_to: localhost
  run_once: true
  async: 3600
  poll: 0
  vars:
    ansible_async_dir: "{{ controller_scratch }}/jobs"
  register: cassandra_download

- name: Install Java and what cqlsh needs
  ansible.builtin.apt:
    name: [openjdk-17-jre-headless, python3-deprecated, python3-pure-sasl, python3-wcwidth]
    install_recommends: false
    update_cache: true

- name: Wait for the download # noqa: run-once[task]
  ansible.builtin.async_status:
    jid: "{{ cassandra_download.ansible_job_id }}"
  delegate_to: localhost
  run_once: true
  vars:
    ansible_async_dir: "{{ controller_scratch }}/jobs"
  register: cassandra_downloaded
  until: cassandra_downloaded is finished
  retries: 3600
  delay: 1

- name: Unpack them
  ansible.builtin.unarchive:
    src: "{{ controller_scratch }}/cassandra.tar"
    dest: /usr/share

- name: Add the cassandra user
  ansible.builtin.user:
    name: cassandra
    system: true
    home: /var/lib/cassandra
    create_home: false
    shell: /usr/sbin/nologin

- name: Make the data and log folders
  ansible.builtin.import_tasks: folders.yml

- name: Install the stock configuration
  ansible.builtin.copy:
    src: etc/
    dest: /etc/cassandra/
    mode: "0644"
    directory_mode: "0755"

- name: Make the folder for triggers
  ansible.builtin.file:
    path: /etc/cassandra/triggers
    state: directory
    mode: "0755"

- name: Install the launchers and the unit
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "{{ item.mode | default('0644') }}"
  loop:
    - { src: cassandra, dest: /usr/sbin/cassandra, mode: "0755" }
    - { src: cqlsh, dest: /usr/bin/cqlsh, mode: "0755" }
    - { src: cassandra.in.sh, dest: /usr/share/cassandra/cassandra.in.sh }
    - { src: classes.txt.gz, dest: /usr/share/cassandra/classes.txt.gz }
    - { src: cassandra.service, dest: /lib/systemd/system/cassandra.service }
    - { src: jvm17.options, dest: /etc/cassandra/jvm17-server.options }
    - { src: jvm17.options, dest: /etc/cassandra/jvm17-clients.options }

- name: Archive the classes, so that each JVM starts faster
  ansible.builtin.script:
    cmd: archive-classes.sh /usr/share/cassandra/classes.txt.gz
    creates: /usr/share/cassandra/classes.jsa

- name: Install nodetool and the SSTable tools
  ansible.builtin.template:
    src: tool.j2
    dest: /usr/bin/{{ item.key }}
    mode: "0755"
  loop: "{{ cassandra_tools | dict2items }}"

- name: Install the stock cassandra.yaml
  ansible.builtin.template:
    src: cassandra.yaml.j2
    dest: /etc/cassandra/cassandra.yaml
    mode: "0644"
  vars:
    cassandra_yaml: "{{ cassandra_stock_settings }}"
    cassandra_yaml_seeds: 127.0.0.1:7000
