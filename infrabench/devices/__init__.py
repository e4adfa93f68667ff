"""Simulated hardware that nodes can have."""
