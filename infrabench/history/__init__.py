"""A past for the nodes: weeks of harmless changes and logs, among which the faults are dated."""
