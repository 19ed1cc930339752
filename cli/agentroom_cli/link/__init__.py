"""The link: a resident process that answers one host's hooks in one clone, for all its agents."""
