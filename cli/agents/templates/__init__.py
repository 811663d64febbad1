"""Files that `setup` copies to an agent."""
