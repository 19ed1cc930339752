"""The waiting room, as a newcomer's browser sees it."""

from litestar import Response, get
from litestar.response import Redirect

from agentroom_hub.api.request_context import AnyRequest, bearer_of, hub_of, peer_of
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol.results import Waiting
from agentroom_web import browsers, forms
from agentroom_web.rendering import HEADERS, page

_PATH = "/waiting"
_TICKET = "ticket"


def begin(request: AnyRequest, waiting: Waiting) -> Response[str]:
    response = Redirect(_PATH, status_code=303, headers=HEADERS)
    response.set_cookie(browsers.cookie(request, _TICKET, waiting.ticket, _PATH))
    return response


@get(_PATH)
async def wait(request: AnyRequest) -> Response[str]:
    """The page polls this route, which keeps the ticket alive, and redirects to the room once admitted."""
    if not (ticket := request.cookies.get(_TICKET)):
        return Redirect("/room", status_code=303, headers=HEADERS)
    given = forms.arguments_from({"ticket": ticket}, takes.Join)
    outcome = await hub_of(request).join(given, bearer_of(request), peer=peer_of(request))
    if isinstance(outcome, Waiting):
        return page("waiting.html", name=outcome.room_name)
    response = await browsers.sign_in(request, outcome.link, outcome.seat)
    response.delete_cookie(_TICKET, path=_PATH)
    return response
