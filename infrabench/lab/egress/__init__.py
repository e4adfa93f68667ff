"""The only route out of a task package's lab, and the record of attempts to use it."""
