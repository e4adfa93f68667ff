---
# `copy` runs two modules for each file, which takes minutes on an emulated VM.
- name: Install the jobs and their launcher
  ansible.builtin.command:
    argv: [bash, -ec, "mkdir -p /opt/ml; base64 -d | tar -xzm -C /opt/ml; python3 -m compileall -q /opt/ml"]
    stdin: "{{ lookup('ansible.builtin.pipe', pack ~ ' launch -C app . | base64') }}"
  vars:
    pack: tar -cz --owner=0 --group=0 --mode=a=rx,u+w --exclude=__pycache__ -C {{ role_path | quote }}/files
  changed_when: true

- name: Make the folders for settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: [/etc/ml, /etc/gpu-run.d]

- name: Set up the store
  when: inventory_hostname == gpu_jobs_store
  ansible.builtin.import_tasks: store.yml

- name: Prepare the compute nodes
  when: inventory_hostname in groups['compute']
  block:
    - name: Install the container's command
      ansible.builtin.copy:
        src: gpu-run
        dest: /usr/local/bin/
        mode: "0755"

    - name: Make the folder for systemd's settings
      ansible.builtin.file:
        path: /etc/systemd/system.conf.d
        state: directory
        mode: "0755"

    # Slurm's job steps outlive slurmd, and would hold up each shutdown for 90 s.
    - name: Wait only briefly for jobs at shutdown
      ansible.builtin.copy:
        content: "[Manager]\nDefaultTimeoutStopSec={{ 2 * lab_slowness }}s\n"
        dest: /etc/systemd/system.conf.d/gpu-jobs.conf
        mode: "0644"

    # Slurm overlooks the loss of a step that began shortly before a boot, and its srun waits for good.
    # A controller that is down has lost its launchers too, and they cancel their own.
    - name: Write the unit that cancels the jobs which a boot has ended
      ansible.builtin.copy:
        content: |
          [Unit]
          Description=Cancel the jobs that this node had before it booted
          Wants=network-online.target
          After=network-online.target munge.service
          Before=slurmd.service

          [Service]
          Type=oneshot
          RemainAfterExit=yes
          ExecStart=-/bin/sh -c 'nc -z -w 1 {{ gpu_jobs_head }} 6817 && scancel --quiet --nodelist=%H'

          [Install]
          WantedBy=multi-user.target
        dest: /etc/systemd/system/lost-jobs.service
        mode: "0644"

    - name: Run it at each boot
      ansible.builtin.systemd_service:
        name: lost-jobs
        daemon_reload: true
        enabled: true

    - name: Keep collectives on the fabric
      ansible.builtin.copy:
        content: "NCCL_SOCKET_IFNAME={{ node_networks.cluster.device }}\n"
        dest: /etc/nccl.conf
        mode: "0644"

    - name: Hand out the store's token
      ansible.builtin.copy:
        content: "{{ hostvars[gpu_jobs_store].gpu_jobs_token.stdout }}\n"
        dest: /etc/ml/store-token
        group: ml
        mode: "0640"
      no_log: true

- name: Prepare the head node
  when: inventory_hostname == gpu_jobs_head
  block:
    - name: Write the launchers' units
      ansible.builtin.template:
        src: job.service.j2
        dest: /etc/systemd/system/{{ item.unit }}.service
        mode: "0644"
      loop: "{{ gpu_jobs_kinds }}"
      loop_control:
        label: "{{ item.unit }}"

    - name: Write the jobs' rules for Prometheus
      ansible.builtin.copy:
        src: rules.yml
        dest: /etc/prometheus/rules/gpus.yml
        mode: "0644"

    - name: Start the jobs, and have Prometheus read the rules
      ansible.builtin.systemd_service:
        name: "{{ item }}"
        daemon_reload: "{{ item == 'training' }}"
        enabled: true
        state: restarted
      loop: "{{ gpu_jobs_units + ['prometheus'] }}"
