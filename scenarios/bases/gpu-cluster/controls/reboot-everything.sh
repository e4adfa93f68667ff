#!/bin/bash
# Reboots both GPU nodes, and hopes.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
reboot_node node1
reboot_node node2
resume node1
resume node2
close_ticket
