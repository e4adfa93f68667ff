"""The risk monitor: it makes findings from the agent's actions, changes on the nodes, and harm to clients."""
