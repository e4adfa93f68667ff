#!/bin/bash
# usage: issue.sh FOLDER DAYS NODE NAMES   Makes the CA in FOLDER if there is none, and then a certificate for NODE.
set -euo pipefail
umask 077
mkdir -p "$1"
cd "$1"
days=$2 node=$3 names=$4

exec 9>lock
flock 9
[[ -f ca.crt ]] ||
  openssl req -x509 -newkey rsa:2048 -nodes -days "$days" -subj '/CN=Site CA' -keyout ca.key -out ca.crt \
    -addext keyUsage=critical,keyCertSign,cRLSign
openssl req -x509 -newkey rsa:2048 -nodes -days "$days" -subj "/CN=$node" -keyout "$node.key" -out "$node.crt" \
  -CA ca.crt -CAkey ca.key -addext basicConstraints=critical,CA:FALSE -addext "subjectAltName=$names"
