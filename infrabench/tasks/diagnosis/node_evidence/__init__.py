"""Finds the evidence that the agent read directly on the nodes, without the `telemetry` command."""
