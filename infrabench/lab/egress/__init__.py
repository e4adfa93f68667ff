"""The only way out of a task package's lab, and the record of what tries it."""
