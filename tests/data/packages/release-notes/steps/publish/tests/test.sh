#!/bin/bash
. /tests/common.sh
reward cmp notes.txt published.txt
