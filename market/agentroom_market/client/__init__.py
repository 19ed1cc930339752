"""The marketplace on a person's machine: their key, what is sealed, and what is done with it."""
