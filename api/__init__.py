"""The HTTP server: the operations, MCP and the dashboard, on FastAPI."""
