"""The patch format of Codex's `apply_patch`."""

_HEADERS = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")


def patched_files(text: str) -> list[str]:
    """Each path that the patch adds, changes, deletes or moves to, once and as written.

    Codex obeys an indented header too. So a context line that reads like a header counts as one, which errs
    towards checking a file too many.
    """
    paths = (
        line.removeprefix(header).strip()
        # `splitlines` would also break at a form feed, which Codex takes for part of a line.
        for line in map(str.strip, text.split("\n"))
        if line.startswith("***")
        for header in _HEADERS
        if line.startswith(header)
    )
    return list(dict.fromkeys(filter(None, paths)))
