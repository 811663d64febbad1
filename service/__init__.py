"""The use cases, with no HTTP and no queue."""
