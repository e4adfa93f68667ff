---
- name: Install XRootD
  ansible.builtin.apt:
    name:
      - python3-cryptography
      - scitokens-cpp
      - xrootd-client
      - xrootd-scitokens-plugins
      - xrootd-server
    install_recommends: false
    update_cache: true
