---
- name: Add the users who run jobs
  ansible.builtin.user:
    name: "{{ item.key }}"
    uid: "{{ item.value }}"
    shell: /bin/bash
  loop: "{{ slurm_users | dict2items }}"

- name: Share one MUNGE key
  ansible.builtin.copy:
    content: "{{ lookup('ansible.builtin.password', controller_scratch ~ '/munge.key', length=128) }}"
    dest: /etc/munge/munge.key
    owner: munge
    group: munge
    mode: "0400"
  no_log: true
  register: slurm_keyed

- name: Describe the cluster
  ansible.builtin.template:
    src: "{{ item }}.j2"
    dest: /etc/slurm/{{ item }}
    mode: "0644"
  loop: "{{ ['slurm.conf'] + (['gres.conf'] if slurm_gres else []) }}"
  register: slurm_described

- name: Set up the REST API
  when: slurm_daemons.slurmrestd | bool
  block:
    - name: Write the key that signs its tokens
      ansible.builtin.copy:
        content: "{{ slurm_jwt_key }}"
        dest: /var/lib/slurm/jwt_hs256.key
        owner: slurm
        group: slurm
        mode: "0600"
      no_log: true

    - name: Make the folder for its unit's settings
      ansible.builtin.file:
        path: /etc/systemd/system/slurmrestd.service.d
        state: directory
        mode: "0755"

    - name: Have it listen on the management network
      ansible.builtin.template:
        src: slurmrestd.conf.j2
        dest: /etc/systemd/system/slurmrestd.service.d/site.conf
        mode: "0644"

- name: Run this node's daemons, and no others
  ansible.builtin.systemd_service:
    name: "{{ item.key }}"
    enabled: "{{ item.value }}"
    daemon_reload: "{{ item.key == 'slurmrestd' }}"
    state: "{{ ('restarted' if slurm_keyed is changed or slurm_described is changed else 'started') if item.value | bool else 'stopped' }}"
  loop: "{{ slurm_daemons | dict2items }}"

- name: Wait until every compute node has registered
  ansible.builtin.command: sinfo --noheader --Node --responding --states=idle --format=%N
  register: slurm_idle
  until: slurm_idle.stdout_lines | unique | length == slurm_compute_nodes | length
  retries: 60
  delay: 1
  changed_when: false
  when: inventory_hostname == slurm_controller
