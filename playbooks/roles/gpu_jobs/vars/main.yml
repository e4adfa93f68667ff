---
gpu_jobs_head: "{{ groups['all'] | sort | first }}"
gpu_jobs_kinds:
  - { unit: training, description: The training run, user: ml, launch: training 6 train.py }
  - { unit: inference@, description: The inference replica on %i, user: ml, launch: inference-%i 1 serve.py %i }
  - { unit: finetune@, description: The research group's run on %i, user: research, launch: finetune-%i 1 finetune.py %i }
gpu_jobs_units: "{{ ['training'] + ['inference@', 'finetune@'] | product(groups['compute']) | map('join') | list }}"
