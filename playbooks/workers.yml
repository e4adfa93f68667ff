---
# A Dask scheduler and its workers, with TLS. docs/campaigns.md has the inventory and the variables.
- name: Issue the certificates, on this machine
  hosts: localhost
  connection: local
  gather_facts: false
  become: false
  tags: [certificates]
  vars_files: [cluster/vars.yml]
  tasks:
    - name: Issue them
      ansible.builtin.import_tasks: cluster/tasks/certificates.yml

- name: Install infrabench
  hosts: infrabench_scheduler:infrabench_workers
  become: true
  gather_facts: false
  vars_files: [cluster/vars.yml]
  tasks:
    - name: Install this very copy
      ansible.builtin.import_tasks: cluster/tasks/install.yml
      tags: [install]

    - name: Run the services
      ansible.builtin.import_tasks: cluster/tasks/services.yml
      tags: [services]
