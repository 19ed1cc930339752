"""The marketplace at the hub: its routes, its rules and their SQL."""
