"""Finds open work that will not merge. It touches no worktree and no index."""
