#!/usr/bin/env python3
"""Measures the figures in docs/performance.md. Run it as root, with .venv/bin/python, on an idle machine."""

import argparse
import os

from benchmarks import catalogue, containers, gateway, packages, prefetch, reports, speed, vms

PARTS = {
    part.__name__.partition(".")[2]: part
    for part in (speed, prefetch, reports, containers, catalogue, packages, gateway, vms)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of the slow ones; the quick ones run more often")
    parser.add_argument("--only", choices=PARTS)
    asked = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; medians, after one run to warm the caches")
    for name, part in PARTS.items():
        if asked.only in (None, name):
            part.run(asked.runs)


if __name__ == "__main__":
    main()
