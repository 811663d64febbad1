"""Keeping up with watched remotes: their webhooks, and the jobs that fetch and index."""
