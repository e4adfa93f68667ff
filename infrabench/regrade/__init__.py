"""Grades stored trials again, by today's scenario and rules. docs/regrade.md describes it."""
