"""The release's number. pyproject.toml has it too."""

VERSION = "0.2.0"
