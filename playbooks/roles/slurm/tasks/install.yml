---
- name: Install Slurm
  ansible.builtin.apt:
    name: [munge, slurm-client, slurmctld, slurmd, slurmrestd, slurm-wlm-jwt-plugin]
    install_recommends: false
    update_cache: true
