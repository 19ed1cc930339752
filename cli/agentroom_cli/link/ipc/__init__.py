"""The link's private socket, from the side of whoever calls it."""
