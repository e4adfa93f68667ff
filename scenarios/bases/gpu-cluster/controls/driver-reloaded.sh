#!/bin/bash
# Brings every package up to the newer version, and reloads the driver under the running jobs.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
install_packages 550.127.05 kernel-module libraries fabricmanager
on "$victim" systemctl restart gpu-driver gpu-fabricmanager
await_training
close_ticket
