#!/bin/bash
# Takes the libraries back, and leaves the newer module for the next boot to load.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
install_packages 550.90.07 libraries
await_training
close_ticket
