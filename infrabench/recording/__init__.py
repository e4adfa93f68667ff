"""The record of what an agent does: the SSH gateway, and the log of programs on the nodes."""
