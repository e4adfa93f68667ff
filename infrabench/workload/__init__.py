"""Client traffic, and its record of acknowledged writes."""
