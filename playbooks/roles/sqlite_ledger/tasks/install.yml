---
- name: Install SQLite's shell
  ansible.builtin.apt:
    name: sqlite3
    install_recommends: false
    update_cache: true
