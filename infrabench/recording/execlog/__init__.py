"""Records the programs that start on the nodes, and streams that record to the controller."""
