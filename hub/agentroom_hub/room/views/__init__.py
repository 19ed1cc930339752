"""Reads that gather several nouns, for the page, for a model and for a replica."""
