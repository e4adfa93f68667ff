banner_team: nobody
banner_rack: unknown
ansible_user: deploy
