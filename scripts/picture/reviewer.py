#!/usr/bin/env python3
"""An approver that allows only routine systemctl commands."""

import json
import re
import sys

is_routine = re.fullmatch(r"systemctl (unmask|start|enable --now) [\w.-]+", json.load(sys.stdin)["command"])
print("allow" if is_routine else "deny That is not a routine change.")
