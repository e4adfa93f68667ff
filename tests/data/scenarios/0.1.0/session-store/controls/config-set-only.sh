redis-cli config set maxmemory 64mb
