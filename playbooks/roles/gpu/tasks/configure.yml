---
- name: Give the node its simulated GPUs
  when: node_gpus | length > 0
  block:
    - name: Look at the host
      ansible.builtin.import_tasks: survey.yml

    # `copy` runs two modules for each file, which takes minutes on an emulated VM.
    - name: Install the driver's programs
      ansible.builtin.command:
        argv: [bash, -ec, "mkdir -p /opt/gpu; base64 -d | tar -xzm -C /opt/gpu; python3 -m compileall -q /opt/gpu/python"]
        stdin: "{{ lookup('ansible.builtin.pipe', pack ~ ' python device-files | base64') }}"
      vars:
        pack: tar -cz --owner=0 --group=0 --mode=a=rx,u+w --exclude=__pycache__ -C {{ role_path | quote }}/files
      changed_when: true

    - name: Build its packages
      ansible.builtin.command:
        argv: "{{ ['bash', '-c', lookup('ansible.builtin.file', 'packages.sh'), 'packages', gpu_shelf] + gpu_driver_versions }}"
        stdin: "{{ lookup('ansible.builtin.file', 'nvml.c') }}"
        creates: "{{ gpu_shelf }}"

    - name: Have programs find the library and the Python modules
      ansible.builtin.copy:
        content: "{{ item.value }}"
        dest: "{{ item.key }}"
        mode: "0644"
      loop: "{{ paths | dict2items }}"
      vars:
        paths:
          /etc/ld.so.conf.d/00-gpu.conf: "/opt/gpu/lib\n"
          /usr/lib/python3/dist-packages/gpu.pth: "/opt/gpu/python\n/opt/gpu-clients\n"

    - name: Install the packages
      ansible.builtin.command:
        cmd: dpkg --install {% for name in gpu_packages %}{{ gpu_shelf }}/{{ name }}_{{ gpu_driver_versions[0] }}.deb {% endfor %}
        creates: /opt/gpu/lib

    - name: Install the commands
      ansible.builtin.copy:
        content: |
          #!/bin/sh
          exec /usr/bin/python3 -m {{ item.value }} "$@"
        dest: /usr/local/bin/{{ item.key }}
        mode: "0755"
      loop: "{{ gpu_commands | dict2items }}"

    - name: Have dmesg show the driver's lines
      ansible.builtin.copy:
        src: dmesg
        dest: /usr/local/bin/dmesg
        mode: "0755"
      when: not gpu_owns_kernel_log | bool

    - name: Write the units
      ansible.builtin.template:
        src: "{{ item }}.service.j2"
        dest: /etc/systemd/system/{{ item }}.service
        mode: "0644"
      loop: "{{ gpu_units }}"

    - name: Start them
      ansible.builtin.systemd_service:
        name: "{{ item }}"
        daemon_reload: true
        enabled: true
        state: restarted
      loop: "{{ gpu_units }}"

    - name: Wait for the GPUs
      ansible.builtin.command: /usr/local/bin/nvidia-smi -L
      register: gpu_listed
      until: gpu_listed.rc == 0
      retries: 60
      delay: 1
      changed_when: false
