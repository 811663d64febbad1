"""What runs unasked: the scheduler and its jobs, the pull request bot, and workers."""
