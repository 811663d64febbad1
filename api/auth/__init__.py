"""Who is calling: tokens, the local owner and dashboard sessions."""
