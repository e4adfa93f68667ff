---
# Nothing here resets or reconfigures a GPU, and a driver that is there is left as it is.
- name: Look at the host
  ansible.builtin.import_tasks: survey.yml

- name: Install the driver that real GPUs lack
  ansible.builtin.apt:
    name: "{{ gpu_real_driver_packages }}"
    install_recommends: false
  when: gpu_real.gpus | length > 0 and not gpu_real.has_driver and not gpu_real.in_container

- name: Report their health
  ansible.builtin.debug:
    msg: "{{ item.bus }}: {{ item.name }}: {{ item.troubles | join(', ') or 'healthy' }}"
  loop: "{{ gpu_real.gpus }}"
  loop_control:
    label: "{{ item.bus }}"
