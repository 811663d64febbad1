"""Which repository a checkout or a URL belongs to, and joining and parting repositories."""
