---
cluster_home: /opt/infrabench
cluster_tls: "{{ infrabench_tls | default(lookup('ansible.builtin.env', 'PWD') ~ '/tls') }}"
cluster_hosts: "{{ (groups.infrabench_scheduler + groups.infrabench_workers) | unique }}"
cluster_scheduler: "{{ groups.infrabench_scheduler[0] }}"
cluster_address: >-
  {{ infrabench_address | default(hostvars[cluster_scheduler].ansible_host) | default(cluster_scheduler) }}
cluster_port: "{{ infrabench_port | default(8786) }}"
cluster_services: "{{ ['scheduler'] * (inventory_hostname == cluster_scheduler) + ['worker'] * ('infrabench_workers' in group_names) }}"
