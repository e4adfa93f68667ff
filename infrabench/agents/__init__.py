"""The agents that work on a broken lab."""
