"""Saving, reading, reviewing and transferring notes."""
