"""The driver of a node's GPUs, and the programs that come with it."""
