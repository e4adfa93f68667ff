"""Writes the files that standard input describes into a new folder, where every user can read them."""

import base64
import json
import os
import sys

request = json.load(sys.stdin.buffer)
os.umask(0o022)
for name, content, is_executable in request["files"]:
    path = os.path.join(request["folder"], name).encode(errors="surrogateescape")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(base64.b64decode(content))
    os.chmod(path, 0o755 if is_executable else 0o644)
