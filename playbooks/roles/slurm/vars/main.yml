---
slurm_stock_settings:
  ClusterName: "{{ slurm_cluster_name }}"
  SlurmctldHost: "{{ slurm_controller }}"
  SlurmUser: slurm
  AuthType: auth/munge
  StateSaveLocation: /var/lib/slurm/slurmctld
  SlurmdSpoolDir: /var/lib/slurm/slurmd
  SlurmctldPidFile: /run/slurmctld.pid
  SlurmdPidFile: /run/slurmd.pid
  SlurmctldLogFile: /var/log/slurm/slurmctld.log
  SlurmdLogFile: /var/log/slurm/slurmd.log
  MailProg: /bin/true
  # A container cannot hand cgroups to jobs.
  ProctrackType: proctrack/linuxproc
  TaskPlugin: task/none
  SelectType: select/cons_tres
  SelectTypeParameters: CR_CPU
  SchedulerParameters: batch_sched_delay=0,sched_min_interval=0,sched_interval=2
  ReturnToService: 2
  SlurmdTimeout: 30
  MinJobAge: 60
  JobRequeue: 0
slurm_jwt_settings:
  AuthAltTypes: auth/jwt
  AuthAltParameters: jwt_key=/var/lib/slurm/jwt_hs256.key

slurm_daemons:
  munge: true
  slurmctld: "{{ inventory_hostname == slurm_controller }}"
  slurmd: "{{ inventory_hostname in slurm_compute_nodes }}"
  slurmrestd: "{{ inventory_hostname == slurm_controller and slurm_jwt_key != '' }}"
