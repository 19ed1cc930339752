"""All that a program can name in a release is still there. The lists are read from the installed release."""

import re

from websockets.sync.client import connect

from tests.release.comparing import Schemas, broken_calls, lost
from tests.release.hosts import join_both
from tests.support.room import Room, http


def test_the_protocol_package_keeps_its_import_paths_names_and_signatures(release, today):
    names = release.inspect("public_names")
    old, new = (build.inspect("describe", names) for build in (release, today))
    assert "agentroom_hub.protocol.frames:read_frame" in old
    assert list(broken_calls(old, new)) == []


def test_commands_keep_their_flags_and_arguments(release, today):
    old, new = (build.inspect("commands") for build in (release, today))
    assert "--data-dir" in old["commands"]["hub"]["commands"]["backup"]["parameters"]
    assert list(broken_calls(old, new)) == []


def test_documented_settings_are_still_read(release, today):
    manual = "\n".join(page.read_text() for page in release.source.glob("docs/**/*.md"))
    documented = set(re.findall(r"`\$?([A-Z][A-Z0-9_]+)[`=]|^([A-Z_]+)=", manual, re.MULTILINE))
    settings = {"".join(each) for each in documented} & set(release.inspect("capitalised_strings"))
    assert {"DATABASE_URL", "AGENTROOM_OVERRIDE"} <= settings
    assert settings - set(today.inspect("capitalised_strings")) == set()


def test_whoever_could_call_an_operation_still_can(release, today):
    assert list(lost(release.inspect("operations"), today.inspect("operations"))) == []


def test_frames_keep_their_tags_and_fields(release, today):
    old, new = (build.inspect("frame_schemas") for build in (release, today))
    assert old["frames"].keys() - new["frames"] == set()
    schemas, faults = Schemas(old, new), []
    for tag, schema in old["frames"].items():
        faults += schemas.results(schema, new["frames"][tag], tag)
    assert faults == []


def test_the_api_keeps_its_schema_names_arguments_and_results(rollout):
    old, new = (http.get(f"{hub.url}/openapi.json").json() for hub in (rollout.old, rollout.new))
    assert old["components"]["schemas"].keys() - new["components"]["schemas"] == set()
    assert old["paths"].keys() - new["paths"] == set()
    schemas, faults = Schemas(old, new), []

    def schema(body):
        return body["content"]["application/json"]["schema"]

    for path in old["paths"]:
        was, now = old["paths"][path]["post"], new["paths"][path]["post"]
        faults += lost(was["operationId"], now["operationId"], path)
        faults += schemas.arguments(schema(was["requestBody"]), schema(now["requestBody"]), path)
        for status, response in was["responses"].items():
            faults += schemas.results(schema(response), schema(now["responses"][status]), f"{path} {status}")
    assert faults == []


def test_every_route_answers_as_it_did(release, rollout):
    tour = rollout.tours[0]
    cookie = {"Cookie": f"room_{tour.room.id}={tour.sams_browser.member.secret}"}
    bearer = {"Authorization": f"Bearer {tour.ada.member.secret}"}
    values = {
        "room": tour.room.id,
        "secret": tour.sam.member.link.rpartition("/")[2],
        "version": 1,
        "file_path": "icon.svg",
    }
    names = {"agents": "ada", "contract": "models", "api": "head"}

    def answer(hub, method, route):
        name = next((name for part, name in names.items() if f"/{part}/" in route), None)
        url = hub.url + route.format(
            name=name, id=tour.open_request if "/messages/" in route else 1, **values
        )
        if method == "WEBSOCKET":
            headers = cookie if route.startswith("/room") else bearer
            with connect(f"ws{url.removeprefix('http')}", additional_headers=headers, proxy=None) as socket:
                return 101, type(socket.recv(20))
        form = {"operation": "head"} if (method, route) == ("POST", "/room/{room}") else None
        response = http.request(method, url, headers=cookie | bearer, data=form)
        http.cookies.clear()
        return response.status_code, response.headers.get("content-type")

    routes = release.inspect("routes", release.app, rollout.old.database_url)
    old, new = (
        {(m, route): answer(hub, m, route) for m, route in routes} for hub in (rollout.old, rollout.new)
    )
    assert new == old
    # A route that was gone would answer 404 too.
    assert [route for route, (status, _) in old.items() if status in (404, 405)] == []


def lost_tools_and_prompts(ask_old, ask_new):
    old, new = (
        {tool["name"]: tool["inputSchema"] for tool in ask("tools/list")["tools"]}
        for ask in (ask_old, ask_new)
    )
    assert "claim_task" in old
    for name, schema in old.items():
        yield from Schemas(schema, new[name]).arguments(schema, new[name], name) if name in new else [name]
    old, new = ({prompt["name"] for prompt in ask("prompts/list")["prompts"]} for ask in (ask_old, ask_new))
    assert "start_work" in old
    yield from old - new


def test_the_hubs_mcp_endpoint_keeps_its_tools_and_prompts(rollout):
    headers = {
        "Authorization": f"Bearer {rollout.tours[0].ada.member.secret}",
        "Accept": "application/json, text/event-stream",
    }

    def asker(hub):
        def ask(method):
            message = {"jsonrpc": "2.0", "id": 1, "method": method}
            return http.post(f"{hub.url}/mcp", json=message, headers=headers).json()["result"]

        return ask

    assert list(lost_tools_and_prompts(asker(rollout.old), asker(rollout.new))) == []


def test_a_join_installs_the_same_hooks_and_a_server_with_the_same_tools(
    release, today, hub, new_machine, origin
):
    joined = []
    for build in (release, today):
        machine = new_machine()
        machine.install("agentroom", build.agentroom)
        # Only a room with two projects lists every tool.
        (room := Room(hub)).sam.bring("cy", project="api")
        joined.append(join_both(machine, machine.clone(origin), room))

    def hooks(host):
        """Codex trusts a hook by a hash of its definition, so even an added field would switch it off."""
        definitions = host.hook_definitions().items()
        texts = (repr((event, each)) for event, all in definitions for each in all)
        # Claude Code's command names this clone's launcher, and what it does when that is missing may change.
        return {
            re.sub(r"(?<=&& \. )\S*(/claude-code-hook);.*?exit 0'", r"\1", text.replace(str(host.clone), ""))
            for text in texts
        }

    for old, new in zip(*joined, strict=True):
        assert hooks(old) - hooks(new) == set()
    old, new = (claude.start_mcp_server() for claude, _ in joined)
    assert list(lost_tools_and_prompts(old.ask, new.ask)) == []
