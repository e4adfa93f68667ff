"""The release number. It must match the one in pyproject.toml."""

VERSION = "0.2.0"
