---
- name: Install Prometheus, its exporters and rsyslog
  ansible.builtin.apt:
    name: "{{ telemetry_packages + ['rsyslog', 'python3-prometheus-client', 'python3-requests'] }}"
    install_recommends: false
    update_cache: true

# All nodes share the image, and each runs only some of them.
- name: Keep the packages' units from starting
  ansible.builtin.command:
    argv: "{{ ['systemctl', 'disable'] + telemetry_packages }}"
  changed_when: true

- name: Download Jaeger and the OpenTelemetry SDK to the controller # noqa: run-once[task]
  ansible.builtin.command:
    argv: [bash, "{{ role_path }}/files/fetch.sh", "{{ controller_scratch }}", "{{ ansible_playbook_python }}"]
    creates: "{{ controller_scratch }}/tracing.tar"
  delegate_to: localhost
  run_once: true

- name: Unpack them
  ansible.builtin.unarchive:
    src: "{{ controller_scratch }}/tracing.tar"
    dest: /opt

- name: Compile the SDK
  ansible.builtin.command:
    cmd: python3 -m compileall -q /opt/tracing/python
    creates: /opt/tracing/python/__pycache__
