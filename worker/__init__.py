"""Jobs, and the runner that runs them."""
