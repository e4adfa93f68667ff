"""The files in a trial's folder: their types, and how they are written and read."""
