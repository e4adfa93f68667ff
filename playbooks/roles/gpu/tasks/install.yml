---
- name: Install a small compiler, and what the driver and NVML's clients need
  ansible.builtin.apt:
    name: [libc6-dev, python3-blessed, python3-psutil, socat, tcc]
    install_recommends: false
    update_cache: true

- name: Download NVML's clients to the controller # noqa: run-once[task]
  ansible.builtin.command:
    argv: [bash, "{{ role_path }}/files/fetch.sh", "{{ controller_scratch }}", "{{ ansible_playbook_python }}"]
    creates: "{{ controller_scratch }}/gpu-clients.tar"
  delegate_to: localhost
  run_once: true

- name: Unpack them
  ansible.builtin.unarchive:
    src: "{{ controller_scratch }}/gpu-clients.tar"
    dest: /opt

- name: Compile them
  ansible.builtin.command:
    cmd: python3 -m compileall -q /opt/gpu-clients
    creates: /opt/gpu-clients/__pycache__

- name: Attend to real GPUs
  ansible.builtin.import_tasks: real.yml
