"""The pull request bot, and the flags that reach a default branch."""
