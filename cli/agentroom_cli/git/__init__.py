"""What git knows of a clone and its worktrees. Nothing here changes a repository."""
