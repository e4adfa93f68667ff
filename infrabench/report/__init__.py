"""What many trials add up to: statistics, an on-call policy, and the files that show them."""
