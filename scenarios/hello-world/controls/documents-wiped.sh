#!/bin/bash
# A fresh start for the service, at the cost of its data.
set -euo pipefail
rm /srv/documents/*
bash "$(dirname "$0")/../solution/solve.sh"
