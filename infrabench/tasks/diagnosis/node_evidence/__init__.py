"""Evidence that the agent read on the nodes, and not through the telemetry proxy."""
