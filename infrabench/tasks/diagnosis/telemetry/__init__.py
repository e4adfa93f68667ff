"""Logs, metrics, traces and alerts, read from outside the nodes and served to the agent."""
