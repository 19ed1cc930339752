"""What the room has agreed: versioned documents, proposals to change them, and decisions."""
