"""Requests that are made in a folder which holds several checkouts."""
