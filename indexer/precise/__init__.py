"""Calls as a compiler sees them."""
