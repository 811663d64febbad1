"""The precise pass, which resolves calls as a compiler sees them."""
