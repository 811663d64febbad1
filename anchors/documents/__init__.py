"""Reading a repository's own documents: their passages, what those mention, and which are not worth checking."""
