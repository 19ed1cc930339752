"""Join codes and pairing codes, which people read aloud and type."""

import re
import secrets

# Crockford's base 32 leaves out the letters that pass for digits. Twelve of them carry 60 bits.
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LOOKALIKES = str.maketrans("OIL", "011")
# Where a code stands in a join line, in an invitation's address, and among other words.
_PLACES = [
    re.compile(rf"{before}([^\W_]{{4}}{dash}[^\W_]{{4}}{dash}[^\W_]{{4}})(?![\w-])")
    for before, dash in ((r"--(?:code|pair)[\s='\"]+", "-?"), ("#", "-?"), (r"(?<!\S)", "-"))
]


def new_code() -> str:
    return read_code("".join(secrets.choice(_ALPHABET) for _ in range(12)))


def read_code(typed: str) -> str:
    """The code as it is printed, however it was typed, and whatever was pasted around it."""
    found = next(filter(None, (place.search(typed) for place in _PLACES)), None)
    code = found[1] if found else typed.rpartition("#")[2]
    plain = "".join(filter(str.isalnum, code.upper())).translate(_LOOKALIKES)
    return "-".join(plain[start : start + 4] for start in range(0, len(plain), 4))
