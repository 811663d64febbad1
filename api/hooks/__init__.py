"""What agents are told without asking: at the start, on a prompt, around a tool, and at the end of a turn."""
