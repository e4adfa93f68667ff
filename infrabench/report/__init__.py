"""Reports on many trials: statistics, on-call verdicts, and the output formats."""
