banner_team: storage
