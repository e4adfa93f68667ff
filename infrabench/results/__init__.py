"""Result, event and probe types."""
