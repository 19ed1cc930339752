"""Playbooks: a task that went well, written down, and its runs."""
