"""From git objects to symbols and edges."""
