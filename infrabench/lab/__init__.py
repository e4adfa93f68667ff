"""What every backend shares: the lab, its journal and cache, networks, power, Ansible and SSH."""
