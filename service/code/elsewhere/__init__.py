"""The parts of answers about code that lie in other repositories."""
