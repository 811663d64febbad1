"""What coding agents are told by their hooks, and what is learned from their transcripts."""
