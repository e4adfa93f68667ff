"""Many trials: scheduling and certification."""
