"""Comparing what anchors depend on with what was vouched for, at each commit."""
