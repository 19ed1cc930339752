"""The search index: what counts as a word, which texts are searched, and keeping up with the events."""
