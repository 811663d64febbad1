"""Everything for coding agents: their settings, the hooks that they run, and MCP over stdio."""
