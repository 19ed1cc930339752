"""Joining a room and leaving it, as library calls that print nothing."""
