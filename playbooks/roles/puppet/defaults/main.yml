---
# Holds the site repository, /srv/git/puppet.git, and a working copy, /srv/puppet.
# A later role's configure step fills the working copy; this role's load step commits and applies it.
puppet_repository_node: "{{ groups['all'] | first }}"
puppet_interval: 10min
puppet_first_commit: Import the site's configuration
