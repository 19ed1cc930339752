"""A runner's part in landing: the queue, test runs, conflicts ahead, diffs and pull requests."""
