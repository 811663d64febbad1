"""Durable jobs, and the workers that take the heavy part of them."""
