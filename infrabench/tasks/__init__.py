"""The kinds of task. Each is one folder."""
