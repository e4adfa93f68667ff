"""The modes in which an agent may look at the nodes, but may not change them by itself."""
