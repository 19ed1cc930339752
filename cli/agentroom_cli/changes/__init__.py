"""The git side of a change on its author's machine: committing, pinning, pushing and catching up."""
