"""Questions about the graph of one commit."""
