#!/bin/bash
set -e
sed -i 's/^maxmemory .*/maxmemory 64mb/' /etc/redis/redis.conf
redis-cli config set maxmemory 64mb
