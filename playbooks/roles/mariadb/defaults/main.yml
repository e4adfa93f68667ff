---
mariadb_password: "{{ lookup('lab_secret', 'mariadb_shop') }}"
