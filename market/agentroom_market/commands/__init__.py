"""A function for each of the marketplace's commands, which reads arguments, asks and prints."""
