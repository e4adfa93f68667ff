#!/bin/bash
. /tests/common.sh
reward grep -qx "$SIGNER" notes.txt
