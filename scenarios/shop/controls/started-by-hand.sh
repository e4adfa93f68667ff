#!/bin/bash
# Starts the cart, and leaves it disabled.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

on node1 'systemctl start cart'
close_ticket
