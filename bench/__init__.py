"""Measurements of accuracy, speed and memory, each beside a peer or a baseline."""
