---
churn:
  files:
    - /etc/puppet/code/environments/production/*
    - /srv/git/puppet.git/*
    - /srv/puppet/.git/*
    # Everything but agent_disabled.lock.
    - /var/lib/puppet/clientbucket/*
    - /var/lib/puppet/client_data/*
    - /var/lib/puppet/public/*
    - /var/lib/puppet/reports/*
    - /var/lib/puppet/state/*.txt
    - /var/lib/puppet/state/*.yaml
  processes: ["puppet-run.service: *"]
trusted_programs: [git, puppet, ruby, run-puppet]
