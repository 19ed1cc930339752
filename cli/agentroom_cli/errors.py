"""How a command fails."""


class CommandError(Exception):
    """Printed to stderr as it is, so the message is a sentence with the cure."""
