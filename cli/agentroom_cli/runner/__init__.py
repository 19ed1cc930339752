"""The runner: it starts, prompts, answers and stops the agents that are hired in one clone."""
