"""The service's name, release, settings and feature flags."""

import sys
from configparser import ConfigParser
from pathlib import Path

NAME = Path(sys.argv[0]).stem
RELEASE = Path(sys.argv[0]).resolve().parent.name


def _read(name: str) -> ConfigParser:
    parser = ConfigParser(interpolation=None)
    parser.read_string(Path(f"/etc/shop/{name}.ini").read_text())
    return parser


SETTINGS = _read(NAME)


def flag(name: str) -> bool:
    return _read("flags").getboolean(NAME, name, fallback=False)
