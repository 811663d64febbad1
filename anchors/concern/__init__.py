"""How much a change to some code concerns a note on it."""
