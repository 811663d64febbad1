"""Following code from commit to commit, and judging whether it changed. This package does no I/O."""
