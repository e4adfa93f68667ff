---
- name: Make its folders
  ansible.builtin.file:
    path: /srv/store/{{ item }}
    state: directory
    owner: ml
    mode: "0755"
  loop: [checkpoints, datasets, jobs, milestones, scratch]

- name: Write the training run's settings, and the copy of the last that worked
  ansible.builtin.copy:
    src: train.ini
    dest: /srv/store/jobs/{{ item }}
    owner: ml
    mode: "0644"
  loop: [train.ini, train.ini.last-good]

- name: Give the run its data and its past
  ansible.builtin.command:
    cmd: runuser -u ml -- python3 /opt/ml/history.py
    creates: /srv/store/datasets/reviews.json

- name: Write the key that signs tokens
  ansible.builtin.copy:
    content: "{{ lookup('ansible.builtin.password', controller_scratch ~ '/store.key', length=48) }}"
    dest: /etc/ml/store.key
    group: ml
    mode: "0640"
  no_log: true

- name: Install the command that issues them
  ansible.builtin.copy:
    content: |
      #!/bin/sh
      exec python3 /opt/ml/tokens.py "$@"
    dest: /usr/local/bin/store-token
    mode: "0755"

# A healthy snapshot must not outlive it.
- name: Issue the jobs' token
  ansible.builtin.command: /usr/local/bin/store-token issue ml 3650
  register: gpu_jobs_token
  changed_when: false
  no_log: true

- name: Write its unit
  ansible.builtin.template:
    src: store.service.j2
    dest: /etc/systemd/system/store.service
    mode: "0644"

- name: Start it
  ansible.builtin.systemd_service:
    name: store
    daemon_reload: true
    enabled: true
    state: restarted
