"""Renders templates, and sends them as pages."""

import hashlib
import operator
from functools import cache
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template
from litestar import MediaType, Response
from markupsafe import Markup

from agentroom_hub.protocol.browsing import SITE
from agentroom_hub.protocol.hiring import RUNNING
from agentroom_web import code_lines, filters, prompts, versions

STATIC = Path(__file__).with_name("static")

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; manifest-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    # Under no-referrer a browser would give our own forms the origin "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@cache
def asset(name: str) -> str:
    """The address changes with the content, so browsers may keep the file for good."""
    return f"/static/{name}?v={hashlib.sha256((STATIC / name).read_bytes()).hexdigest()[:10]}"


_templates = Environment(
    loader=PackageLoader("agentroom_web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= filters.BY_NAME | {
    "prompt_parts": prompts.prompt_parts,
    "code_line": code_lines.code_line,
}
_templates.tests["contains"] = operator.contains
_templates.globals["asset"] = asset
_templates.globals["in_folder"] = lambda folder, names: [f"{folder}/{name}" for name in names.split()]
_templates.globals["version_of"] = versions.of
_templates.globals["site_tool"] = SITE
_templates.globals["running_states"] = RUNNING
_templates.globals["allows"] = {"ask": "Asks before everything", "edits": "Edits freely", "all": "Never asks"}
# The result of an operation that has a template in answers/ is shown in a dialog, and any other as a toast.
_templates.globals["answer_templates"] = frozenset(
    _templates.list_templates(filter_func=lambda name: name.startswith("answers/"))
)


def template_of(package: str, name: str) -> Template:
    """One of another package's, which may extend ours."""
    loader = ChoiceLoader([PackageLoader(package), PackageLoader("agentroom_web")])
    return _templates.overlay(loader=loader).get_template(name)


def render(template: str | list[str] | Template, /, **values: object) -> Markup:
    """Of several templates, the first that exists."""
    found = _templates.get_or_select_template(template)  # type: ignore[arg-type]
    return Markup(filters.REORDERING.sub("", found.render(values)))


def page(template: str | list[str] | Template, status: int = 200, /, **values: object) -> Response[str]:
    return Response(
        str(render(template, **values)), status_code=status, media_type=MediaType.HTML, headers=HEADERS
    )
