"""Measures the real product beside a baseline from the same run. See docs/reference/performance.md."""
