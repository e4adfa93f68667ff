"""Gates, the pytest plugin, state comparison and scoring."""
