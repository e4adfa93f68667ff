"""What acts on a broken lab."""
