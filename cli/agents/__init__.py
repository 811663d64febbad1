"""Connects coding agents: their settings, their plugins, and the hooks that they run."""
