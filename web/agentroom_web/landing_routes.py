"""What the views of a change and of a base branch fetch from a runner: diffs and test logs."""

from litestar import Response, get
from litestar.params import FromPath

from agentroom_hub.api.request_context import AnyRequest, hub_of
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.diffs import ReadChangedFiles, ReadTestLog
from agentroom_hub.room.core import threads
from agentroom_web import browsers, forms
from agentroom_web.rendering import page


@get("/room/{room:str}/changed-files")
async def changed_files(request: AnyRequest, room: FromPath[str]) -> Response[str]:
    """All the files, or with `path` a page of one file's lines."""
    wanted = forms.arguments_from(dict(request.query_params.items()), ReadChangedFiles)
    found = await hub_of(request).call(browsers.bearer_in(request, room), ops.READ_CHANGED_FILES, wanted)
    template = "change/files.html" if wanted.path is None else "change/more_lines.html"
    return await threads.run(room, page, template, 200, it=found)


@get("/room/{room:str}/test-log")
async def log(request: AnyRequest, room: FromPath[str]) -> Response[str]:
    wanted = forms.arguments_from(dict(request.query_params.items()), ReadTestLog)
    found = await hub_of(request).call(browsers.bearer_in(request, room), ops.READ_TEST_LOG, wanted)
    return await threads.run(room, page, "change/log.html", 200, it=found)


ROUTES = [changed_files, log]
