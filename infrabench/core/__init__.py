"""Helpers that every layer uses: errors, paths, deadlines and text."""
