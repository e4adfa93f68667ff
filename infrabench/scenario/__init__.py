"""The scenario format, parsed into frozen dataclasses."""
