"""Crews. Models plan, write and review, and the plain code here hands out the work and watches it."""
