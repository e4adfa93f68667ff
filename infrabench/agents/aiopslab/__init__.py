"""Agents that were written for AIOpsLab."""
