"""How a refusal is sent over HTTP."""

from litestar import Response
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler

from agentroom_hub.api.request_context import AnyRequest
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.errors import Code, Error, ErrorBody, Refusal


def as_refusal(request: AnyRequest, error: Refusal | HTTPException) -> tuple[int, Error]:
    """Litestar's own refusals, such as an unknown route, take our shape too."""
    if isinstance(error, Refusal):
        return Code(error.code).status, error.error
    if error.status_code == 413:
        # The MCP route is a plain ASGI one, which has no limit of its own.
        route = request.scope["route_handler"]
        most = (
            isinstance(route, HTTPRouteHandler) and route.resolve_request_max_body_size()
        ) or limits.BODY_BYTES
        return 413, Error(Code.TOO_LARGE, f"A request body can have at most {most // limits.KIB:,} KiB.")
    code = next((code for code in Code if code.status == error.status_code), Code.INVALID)
    return error.status_code, Error(code, f"{error.detail}.")


def refuse(request: AnyRequest, error: Refusal | HTTPException) -> Response[ErrorBody]:
    status, body = as_refusal(request, error)
    return Response(
        ErrorBody(body), status_code=status, headers={"WWW-Authenticate": "Bearer"} if status == 401 else {}
    )
