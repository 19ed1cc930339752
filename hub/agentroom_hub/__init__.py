"""The hub: a room's rules, their storage, and the API that serves them."""
