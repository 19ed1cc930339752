"""A host's sessions: what each is shown, when it is woken, and what the room sees of it."""
