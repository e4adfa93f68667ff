#!/usr/bin/env python3
import json
from pathlib import Path


def holds(path, text):
    return int(Path(path).is_file() and Path(path).read_text() == text)


rewards = {"saved": holds("/app/ticket.txt", "ticket 41\n"), "asked": holds("/tmp/requests.txt", "1\n")}
Path("/logs/verifier/reward.json").write_text(json.dumps(rewards))
