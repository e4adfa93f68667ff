"""BMCs: the client that commands them, and the simulated ones of a lab."""
