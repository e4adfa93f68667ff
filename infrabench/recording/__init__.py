"""Records what an agent does, with the SSH gateway and with a log of the programs on each node."""
