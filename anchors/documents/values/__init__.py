"""What a passage states about values and behaviour, and whether a change took that away."""
