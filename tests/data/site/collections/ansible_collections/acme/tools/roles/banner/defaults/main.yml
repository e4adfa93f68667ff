banner_team: default
