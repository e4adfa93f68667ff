"""The kinds of task. Each kind has one folder."""
