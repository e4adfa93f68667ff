"""Mitigation: the agent must fix an incident."""
