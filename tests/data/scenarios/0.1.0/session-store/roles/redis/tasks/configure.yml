- name: Configure the session store
  ansible.builtin.blockinfile:
    path: /etc/redis/redis.conf
    marker: "# {mark} site settings" # the default marker would leave Ansible's name on the node
    block: |
      bind 127.0.0.1 {{ node_networks.management.address }}
      protected-mode no
      appendonly yes
      maxmemory 64mb

- name: Restart Redis
  ansible.builtin.systemd_service:
    name: redis-server
    state: restarted
