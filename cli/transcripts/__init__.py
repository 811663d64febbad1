"""Reads the histories of coding agents, on the machine where they lie, and sends their turns to the server."""
