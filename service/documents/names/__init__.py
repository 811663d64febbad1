"""The checker of the symbols, keys, modules and imports that documents name."""
