#!/bin/bash
. /tests/common.sh
reward grep -q ^Fixed notes.txt
