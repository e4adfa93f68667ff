---
- name: Copy the fixed settings and the units
  ansible.builtin.copy:
    src: etc/
    dest: /etc/
    mode: "0644"
    directory_mode: "0755"

- name: Make the folder for static pods, whose absence a kubelet logs every second
  ansible.builtin.file:
    path: /etc/kubernetes/manifests
    state: directory
    mode: "0755"

- name: Copy the node's scripts
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: /usr/local/sbin/
    mode: "0755"
  loop: [pod-routes, stop-pods]

- name: Write the node's pod network, and the routes to the other nodes' pods
  ansible.builtin.template:
    src: "{{ item | basename }}.j2"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/cni/net.d/10-pods.conflist, /etc/cni/routes]

# A client tries each address in turn, so the control plane needs no load balancer.
- name: Name the API servers and the registry
  ansible.builtin.blockinfile:
    path: /etc/hosts
    marker: "# {mark} kubernetes"
    block: |
      {% for node in kubernetes_servers %}
      {% set networks = hostvars[node].node_networks %}
      {{ (networks.cluster | default(networks.management)).address }} kubernetes-api{{ ' registry.internal' if loop.first else '' }}
      {% endfor %}

- name: Start containerd and the routes, and have the kubelet start at boot
  ansible.builtin.shell: |
    set -e
    sysctl -q -p /etc/sysctl.d/50-kubernetes.conf
    systemctl daemon-reload
    systemctl enable {{ kubernetes_units | join(' ') }}
    systemctl start {{ kubernetes_units | reject('eq', 'kubelet') | join(' ') }}
  changed_when: false
