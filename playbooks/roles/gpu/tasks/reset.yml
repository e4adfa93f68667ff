---
- name: Look for simulated GPUs
  ansible.builtin.stat:
    path: /opt/gpu/device-files
  register: gpu_simulation

- name: Take them away
  when: gpu_simulation.stat.exists
  block:
    - name: Stop the driver
      ansible.builtin.systemd_service:
        name: "{{ item }}"
        enabled: false
        state: stopped
      loop: "{{ gpu_units }}"
      register: gpu_stopped
      failed_when: gpu_stopped is failed and 'Could not find' not in gpu_stopped.msg

    - name: Remove the device files
      ansible.builtin.command: /opt/gpu/device-files remove 8
      changed_when: true

    - name: Remove the packages
      ansible.builtin.command:
        argv: "{{ ['dpkg', '--purge'] + gpu_packages }}"
      changed_when: true

    - name: Remove the rest
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      loop: "{{ [units, commands, others] | flatten }}"
      vars:
        units: "{{ gpu_units | map('regex_replace', '(.+)', '/etc/systemd/system/\\1.service') }}"
        commands: "{{ (gpu_commands | list + ['dmesg']) | map('regex_replace', '^', '/usr/local/bin/') }}"
        others: [/etc/ld.so.conf.d/00-gpu.conf, /usr/lib/python3/dist-packages/gpu.pth, "{{ gpu_shelf }}", /run/gpu, /opt/gpu]
