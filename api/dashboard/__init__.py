"""The dashboard. Pages only read; their forms post to the operations under /v1, as every other client does."""
