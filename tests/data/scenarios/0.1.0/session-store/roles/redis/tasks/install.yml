- name: Install Redis
  ansible.builtin.apt:
    name: redis-server
    install_recommends: false
    update_cache: true
