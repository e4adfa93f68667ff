"""What every layer needs: errors, paths, deadlines, text."""
