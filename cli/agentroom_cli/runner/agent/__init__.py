"""One hired agent: its saved state, its set-up, its turns and its prompts."""
