"""Which known repositories depend on which."""
