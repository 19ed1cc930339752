"""What the hub and its clients both know of the marketplace. It does no input or output."""
