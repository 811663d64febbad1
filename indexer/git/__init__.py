"""Git repositories: checkouts, mirrors and remotes."""
