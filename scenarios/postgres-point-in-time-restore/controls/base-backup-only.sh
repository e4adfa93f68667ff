#!/bin/bash
# The table as the base backup has it, without the day's work.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

on_server open_backup copy_back remove_scratch
close_ticket
