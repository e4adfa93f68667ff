"""Prints both web servers' requests in the order in which they happened."""

import subprocess
import sys
from datetime import datetime

Log = list[tuple[float, str]]


def read(server: str) -> Log:
    text = subprocess.check_output(f"zcat -f $(ls -r /var/log/forum/{server}.*)", shell=True, text=True)
    return [(datetime.fromisoformat(line.split()[0]).timestamp(), line) for line in text.splitlines()]


def comments(log: Log) -> dict[int, float]:
    return {int(line.rpartition("/")[2]): moment for moment, line in log if "=/comments/" in line}


logs = [read("web1"), read("web2")]
for own, other in (logs, logs[::-1]):
    for step in [at for at in range(1, len(own)) if own[at][0] < own[at - 1][0]]:
        # The ids of comments rise with the true time, which bounds the clock's error from both sides.
        late, right = comments(own[step:]), comments(other)
        least = max(right[number - 1] - moment for number, moment in late.items() if number - 1 in right)
        most = min(right[number + 1] - moment for number, moment in late.items() if number + 1 in right)
        own[step:] = [(moment + (least + most) / 2, line) for moment, line in own[step:]]
sys.stdout.writelines(f"{line}\n" for _, line in sorted(logs[0] + logs[1]))
