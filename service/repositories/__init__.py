"""Adding, recognising, watching and joining repositories."""
