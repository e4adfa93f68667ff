---
# A sketch for MAAS, which has not run against one. infrabench limits it to the leased hosts.
# It must return only once the old system is gone.
- name: Install the hosts afresh
  hosts: infrabench_nodes
  gather_facts: false
  tasks:
    - name: Release the machine
      ansible.builtin.command: maas admin machine release {{ maas_system_id }}
      delegate_to: localhost
      changed_when: true

    - name: Deploy it, as soon as MAAS takes the order
      ansible.builtin.command: maas admin machine deploy {{ maas_system_id }}
      delegate_to: localhost
      register: deployment
      until: deployment is succeeded
      retries: 60
      delay: 10
      changed_when: true

    - name: Wait until it is deployed
      ansible.builtin.command: maas admin machine read {{ maas_system_id }}
      delegate_to: localhost
      register: machine
      until: (machine.stdout | from_json).status_name == "Deployed"
      retries: 120
      delay: 15
      changed_when: false
