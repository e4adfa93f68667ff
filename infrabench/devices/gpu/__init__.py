"""Simulated GPUs. Their state is on the controller, where a node's root cannot reach it."""
