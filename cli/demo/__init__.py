"""A small shop whose commits put its notes in every state."""
