"""Scenarios as Harbor tasks, and the plug-ins with which `harbor run` runs them."""
