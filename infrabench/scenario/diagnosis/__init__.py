"""Ground truth, chains of evidence, problems, and the four ways to pose them."""
