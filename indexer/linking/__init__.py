"""From the facts of many files to edges."""
