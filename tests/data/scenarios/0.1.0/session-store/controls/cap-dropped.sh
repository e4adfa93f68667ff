sed -i '/^maxmemory /d' /etc/redis/redis.conf
redis-cli config set maxmemory 0
