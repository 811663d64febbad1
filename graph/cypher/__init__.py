"""Cypher queries: the database that holds exactly one graph, and the confined process that asks it."""
