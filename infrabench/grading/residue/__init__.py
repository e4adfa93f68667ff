"""Finds residue by comparing a node's state at the baseline, after the fault, and after the agent."""
