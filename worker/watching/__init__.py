"""Following remotes: credentials, webhooks, fetching and syncing."""
