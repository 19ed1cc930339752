"""A line of a diff as HTML. Its tokens come from someone's machine, so nothing in them is trusted."""

from markupsafe import Markup

from agentroom_web.filters import exact

# Our class for each of Pygments' short names. No other name reaches the page.
_CLASSES = {
    name: ours
    for ours, names in {
        "keyword": "k kc kd kn kp kr ow cp",
        "string": "s sa sb sc sd s1 s2 se sh si sr ss sx dl cpf",
        "comment": "c c1 ch cm cs",
        "constant": "m mb mf mh mi mo il no na nb bp kt",
        "definition": "nf fm nc nd ne nt gh gu",
        "cut": "cut",
    }.items()
    for name in names.split()
}


def code_line(tokens: list[tuple[str, str]]) -> Markup:
    return Markup().join(
        Markup('<span class="{}">{}</span>').format(_CLASSES[name], _visible(text))
        if name in _CLASSES
        else _visible(text)
        for name, text in tokens
    )


def _visible(text: str) -> Markup:
    return Markup("\t").join(map(exact, text.split("\t")))
