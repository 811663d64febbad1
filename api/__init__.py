"""The operation table, and the HTTP and MCP servers made from it."""
