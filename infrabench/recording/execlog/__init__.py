"""Recording the programs that start on the nodes, and streaming that record off them."""
