"""The risk monitor: what the agent did, what changed, and what clients suffered."""
