#!/bin/sh
# Runs inside an image after its roles have installed.
set -eu
apt-get clean
rm -rf /var/lib/apt/lists/* /var/log/apt/* /root/.ansible /root/.cache
find /tmp /var/tmp -mindepth 1 -delete
