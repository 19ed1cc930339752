"""Who is in a room: creating it, joining, waiting to be let in, and moderation."""
