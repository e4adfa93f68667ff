- hosts: session-stores
  remote_user: deploy
  become: true
  roles:
    - acme.tools.banner
