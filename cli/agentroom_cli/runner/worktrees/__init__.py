"""A hired agent's worktree: making it, checking it, and removing it without losing work."""
