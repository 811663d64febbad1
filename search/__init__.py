"""Words, vectors, models and ranking, shared by code search and recall."""
