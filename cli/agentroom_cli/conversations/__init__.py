"""What a person is shown of an agent's work: its conversation, and what it has not committed."""
