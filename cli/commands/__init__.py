"""The commands, one module to a topic. Only the module of the command that runs is loaded."""

MODULES = {
    "index": "indexing",
    "status": "indexing",
    "upload": "precise",
    "repo": "indexing",
    "callers": "calls",
    "callees": "calls",
    "path": "calls",
    "impact": "impact",
    "show": "symbols",
    "outline": "symbols",
    "references": "symbols",
    "implementations": "symbols",
    "search": "search",
    "grep": "grep",
    "export": "calls",
    "note": "notes",
    "check": "check",
    "track": "track",
    "history": "track",
    "serve": "serving",
    "stop": "serving",
    "mcp": "serving",
}
"""Where each command is declared, by its first word, in the order that `--help` lists them."""
