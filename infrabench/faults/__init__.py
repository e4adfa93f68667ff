"""Faults: each can be injected, seen to be active, and healed."""
