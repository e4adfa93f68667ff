---
- name: Stop the launchers and the store
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: false
    state: stopped
  loop: "{{ gpu_jobs_units if inventory_hostname == gpu_jobs_head else ['store'] }}"
  register: gpu_jobs_stopped
  failed_when: gpu_jobs_stopped is failed and 'Could not find' not in gpu_jobs_stopped.msg

- name: End the jobs that outlived them
  ansible.builtin.command: pkill --signal KILL --full ^python3./opt/ml/
  register: gpu_jobs_ended
  changed_when: gpu_jobs_ended.rc == 0
  failed_when: gpu_jobs_ended.rc > 1

- name: Remove their programs, settings and data
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /etc/gpu-run.d
    - /etc/ml
    - /etc/nccl.conf
    - /etc/systemd/system.conf.d/gpu-jobs.conf
    - /etc/systemd/system/finetune@.service
    - /etc/systemd/system/inference@.service
    - /etc/systemd/system/lost-jobs.service
    - /etc/systemd/system/multi-user.target.wants/lost-jobs.service
    - /etc/systemd/system/store.service
    - /etc/systemd/system/training.service
    - /opt/ml
    - /usr/local/bin/gpu-run
    - /usr/local/bin/store-token

# Its folder may be a volume, which goes later.
- name: Empty the store
  ansible.builtin.command:
    cmd: find /srv/store -xdev -delete
    removes: /srv/store
  failed_when: false
