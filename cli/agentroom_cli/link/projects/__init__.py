"""What the room's other projects can learn of this clone."""
