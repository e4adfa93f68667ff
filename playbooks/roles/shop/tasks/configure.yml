---
- name: Install the services' shared code
  ansible.builtin.copy:
    src: app/shoplib
    dest: /opt/shop/lib/
    mode: "0644"
    directory_mode: "0755"

- name: Install each service's release
  ansible.builtin.copy:
    src: app/{{ item.key }}.py
    dest: /opt/shop/{{ item.key }}/releases/{{ shop_release }}/
    mode: "0644"
    directory_mode: "0755"
  loop: "{{ shop_own }}"
  loop_control: &by_name
    label: "{{ item.key }}"

- name: Make it the current one
  ansible.builtin.file:
    src: releases/{{ shop_release }}
    path: /opt/shop/{{ item.key }}/current
    state: link
  loop: "{{ shop_own }}"
  loop_control: *by_name

- name: Write the feature flags
  ansible.builtin.copy:
    src: flags.ini
    dest: /etc/shop/
    mode: "0644"
    directory_mode: "0755"

- name: Write each service's settings
  ansible.builtin.template:
    src: service.ini.j2
    dest: /etc/shop/{{ item.key }}.ini
    group: shop
    mode: "0640"
  loop: "{{ shop_own }}"
  loop_control: *by_name

- name: Write its unit
  ansible.builtin.template:
    src: service.j2
    dest: /etc/systemd/system/{{ item.key }}.service
    mode: "0644"
  loop: "{{ shop_own }}"
  loop_control: *by_name

- name: Prepare the payment service
  ansible.builtin.import_tasks: payment.yml

- name: Prepare the front
  when: inventory_hostname == shop_front
  block:
    - name: Put nginx before the storefront
      ansible.builtin.template:
        src: nginx.conf.j2
        dest: /etc/nginx/nginx.conf
        mode: "0644"

    - name: Write the shop's rules for Prometheus
      ansible.builtin.copy:
        src: rules.yml
        dest: /etc/prometheus/rules/shop.yml
        mode: "0644"

    - name: Start nginx, and have Prometheus read the rules
      ansible.builtin.systemd_service:
        name: "{{ item }}"
        enabled: true
        state: restarted
      loop: [nginx, prometheus]

- name: Have Redis log to the journal
  ansible.builtin.blockinfile:
    path: /etc/redis/site.conf
    marker: "# {mark} shop"
    block: |
      syslog-enabled yes
      maxmemory 64mb
  when: inventory_hostname == shop_cache

- name: Start the services
  ansible.builtin.systemd_service:
    name: "{{ item.key }}"
    daemon_reload: true
    enabled: true
    state: restarted
  loop: "{{ shop_own }}"
  loop_control: *by_name
