"""The driver of a node's simulated GPUs, and the programs that come with it."""
