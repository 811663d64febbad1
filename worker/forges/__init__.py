"""Clients for the REST APIs of GitHub, GitLab, Gitea and Forgejo."""
