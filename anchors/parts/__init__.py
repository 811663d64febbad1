"""The parts of a repository that are not code: configuration keys, Markdown sections, folders and patterns."""
