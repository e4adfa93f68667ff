"""The coding CLIs: how each is started, and how its JSON stream is read."""
