"""Runners, and the agents that people hire on them. The hub says what should run, and a runner does it."""
