#!/bin/bash
# Ends this node's training rank, so that the next one meets what has changed. There is nothing to undo.
[[ $1 != inject ]] || pkill -KILL -f '^python3 /opt/ml/train.py' || true
