"""Runs git, and reads a clone and its worktrees."""
