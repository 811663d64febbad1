"""The language server, which shows findings and notes in an editor."""
