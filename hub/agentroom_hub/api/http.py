"""The HTTP routes."""

from typing import Any

from litestar import Response, get, post
from litestar.params import FromPath
from msgspec import Struct

from agentroom_hub.api import openapi
from agentroom_hub.api.request_context import (
    AnyRequest,
    bearer_of,
    bearer_token_of,
    check_origin,
    hub_of,
    peer_of,
    while_connected,
)
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.fields import read_arguments
from agentroom_hub.protocol.operations import operation_named


@get("/healthz")
async def health(request: AnyRequest) -> dict[str, str]:
    """Redis has no say in this, since the hub works without it."""
    async with hub_of(request).database.transaction():
        return {"status": "ok"}


@get("/metrics", media_type="text/plain; version=0.0.4")
async def metrics(request: AnyRequest) -> bytes:
    await hub_of(request).check_admin_key(bearer_token_of(request), peer_of(request))
    return hub_of(request).metrics.text()


@get("/openapi.json", sync_to_thread=False)
def describe() -> dict[str, Any]:
    return openapi.document()


@post("/api/rooms", status_code=200)
async def create_room(request: AnyRequest) -> gives.Founded:
    # These two routes need no token, so nothing else would stop another site's page from calling them.
    check_origin(request)
    given = read_arguments(await request.body(), takes.CreateRoom)
    key = request.headers.get("x-admin-key", "")
    return await hub_of(request).create_room(
        given, bearer_of(request), key=key, peer=peer_of(request), retry_key=_retry_key(request)
    )


@post("/api/join", status_code=200)
async def join(request: AnyRequest) -> Response[Struct]:
    check_origin(request)
    given = read_arguments(await request.body(), takes.Join)
    result = await hub_of(request).join(
        given, bearer_of(request), peer=peer_of(request), retry_key=_retry_key(request)
    )
    return Response(result, status_code=202 if isinstance(result, gives.Waiting) else 200)


@post("/api/{name:str}", status_code=200)
async def call(request: AnyRequest, name: FromPath[str]) -> Struct:
    operation = operation_named(name)
    hub, bearer = hub_of(request), bearer_of(request)
    given = await hub.read(bearer, operation, await request.body())
    calling = hub.call(bearer, operation, given, _retry_key(request))
    result: Struct = await (while_connected(request.receive, calling) if operation.waits else calling)
    return result


def _retry_key(request: AnyRequest) -> str | None:
    return request.headers.get("idempotency-key")


ROUTES = [health, metrics, describe, create_room, join, call]
