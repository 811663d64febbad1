"""The checker of what passages say of living code: `contradicted` and `affected`."""
