"""Rooms that span several repositories, and reading files across them."""
