"""Stored anchors: their positions, what was vouched for, and undo."""
