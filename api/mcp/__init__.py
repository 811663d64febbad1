"""The MCP server's tools and messages."""
