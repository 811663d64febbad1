"""The code graph: its store, the fixed questions about it, and Cypher queries."""
