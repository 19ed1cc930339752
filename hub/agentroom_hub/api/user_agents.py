"""Names a device from its User-Agent header, so that its person can tell it from their others."""

import re

from agentroom_hub.protocol import limits

# Most browsers also claim to be those further down, so the first match counts.
_BROWSERS = {
    "Edg": "Edge",
    "OPR/": "Opera",
    "Firefox/": "Firefox",
    "FxiOS/": "Firefox",
    "Chrome/": "Chrome",
    "CriOS/": "Chrome",
    "Safari/": "Safari",
}
_SYSTEMS = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android",
    "CrOS": "ChromeOS",
    "Windows": "Windows",
    "Macintosh": "macOS",
    "Linux": "Linux",
}


def device_name(user_agent: str) -> str:
    if browser := _first(_BROWSERS, user_agent):
        return " on ".join(filter(None, [browser, _first(_SYSTEMS, user_agent)]))
    named = re.sub(r"\Aagentroom \((.+)\)\Z", r"agentroom on \1", user_agent)
    return "".join(filter(str.isprintable, named[: limits.NAME_CHARACTERS]))


def _first(names: dict[str, str], user_agent: str) -> str:
    return next((name for mark, name in names.items() if mark in user_agent), "")
