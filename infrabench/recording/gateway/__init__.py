"""The SSH server through which every agent reaches the nodes."""
