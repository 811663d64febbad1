"""Stored repositories, with their branches, watches, pull requests and queued jobs."""
