"""docs/using/projects.md, from start to end."""

import json
import subprocess

from agentroom_hub.postgres_programs import installed
from tests.projects.conftest import SCHEMA, fill, repository
from tests.support.page import RoomPage, expect
from tests.support.room import Room, refused
from tests.support.team import Teammate

HIDDEN = {
    ".env": "PLUM=env-plum",
    "config/.env.production": "PLUM=env-plum",
    "db/server.key": "key-plum",
    "db/id_rsa.bak": "key-plum",
    "db/debug.log": "ignored-plum",
    "build/out.sql": "ignored-plum",
}


def spellings(path):
    yield from (path, path.upper(), f"./{path}", f"db/../{path}", f" {path}\n", f"{path}/", f"{path}/.")
    yield from (
        path.replace("/", "\\"),
        path.replace("/", "//"),
        f"../api/{path}",
        f"{path}.",
        f"{path[:-1]}*",
    )
    yield path.replace(".", "%2e")


def test_two_repositories_on_two_hubs_ask_request_and_read(hubs, new_machine, browser):
    room, sams, kims = Room(hubs[0]), new_machine("sam"), new_machine("kim")
    files = {
        "db/schema.sql": SCHEMA,
        "src/images.py": "WIDEST = 1600  # pixel-quince\n",
        ".gitignore": "*.log\nbuild/\n",
    }
    clone = repository(sams, "api", files | {"pyproject.toml": ""})
    fill(clone, HIDDEN | {"../outside.txt": "outside-plum", "notes/private.md": "unshared-plum"})
    links = {
        "db/out": "../../outside.txt",
        "db/env": "../.env",
        "db/note": "../notes/private.md",
        "db/up": "../notes",
    }
    for link, target in links.items():
        (clone / link).symlink_to(target)
    api = Teammate(room, sams, clone, "--project", "api", "--about", "The articles API")
    room.hub = hubs[1]
    web = Teammate(room, kims, repository(kims, "web", {"tsconfig.json": "{}"}), "--project", "web")

    cards = kims.agentroom("projects", cwd=web.clone).stdout
    assert (
        f'- api: "The articles API"; Python; `main` at {sams.git("rev-parse", "HEAD", cwd=clone)[:10]}'
        in cards
    )
    assert "It shares no files." in web.tool("ask_project", project="api", question="Is there a schema?")
    sams.agentroom("share", "db", "**/.*", "build", ".git", ".agentroom", cwd=clone)
    assert sams.agentroom("visible-files", cwd=clone).stdout == ".gitignore\ndb/schema.sql\n"

    told = web.tool("ask_project", project="api", question="Can heroImage be null?")
    assert "evidence from a search of its shared files, not an answer" in told
    assert "`db/schema.sql`, line 10:\n>     hero_image text NULL" in told
    for _ in range(2):
        assert "> Can heroImage be null?" in api.tool("read_inbox")
    api.tool("send_message", reply_to=2, text="Yes, until one is picked.")
    assert "heroImage" not in api.tool("read_inbox")
    assert "Yes, until one is picked." in web.tool("read_inbox")

    wanted = {"project": "api", "path": "src/images.py"}
    assert "is not shared. request_access" in web.tool("read_project_file", **wanted)
    web.tool("request_access", reason="I need the size limit.", **wanted)
    with RoomPage(browser, room.sam.link) as page:
        expect(page.page.locator("#projects")).to_contain_text("The articles API")
        expect(page.needs).to_contain_text(["src/images.py I need the size limit."])
        page.press("Grant", within="#needs")
        expect(page.needs).to_have_count(0)
        assert "> WIDEST = 1600" in web.tool("read_project_file", **wanted)
        expect(page.feed).to_contain_text("kim-claude read from src/images.py in the clone of sam-claude")
    assert "src/images.py\t(granted to kim-claude)" in sams.agentroom("visible-files", cwd=clone).stdout

    # Even when all that can be asked for is granted, as it can be while the clone is offline, none is read.
    sam, told = room.sam.in_browser(), []
    never = [
        *HIDDEN,
        ".git/config",
        ".agentroom/claude-code/agent.json",
        *links,
        "db/up/private.md",
        "../outside.txt",
    ]
    for path in never:
        web.tool("request_access", project="api", path=path, reason="Curious")
    for wish in sam.list_access()["access"]:
        if wish["status"] == "asked":
            with refused("conflict", "could not read"):
                sam.answer_access(id=wish["id"], grant=True)
    room.sql("UPDATE access SET status = 'granted' WHERE room = %s", room.id)
    for path in never:
        told += (
            web.tool("read_project_file", project="api", path=each)
            for each in [*spellings(path), str(clone / path)]
        )
    assert [each for each in told if not each.startswith("Refused")] == []
    assert web.at_hub.ask_project(project="api", question="plum core token")["evidence"] == []
    assert json.loads(sams.agentroom("visible-files", "--json", cwd=clone).stdout)["granted"][1:] == []

    sams.agentroom("unshare", ".", cwd=clone)
    for path in ("src/images.py", "db/schema.sql"):
        assert "is not shared" in web.tool("read_project_file", project="api", path=path)

    dump = subprocess.run(
        [installed("pg_dump"), hubs[0].database_url], capture_output=True, text=True, check=True
    )
    stored = dump.stdout + "".join(hub.log.read_text() for hub in hubs)
    assert "src/images.py" in stored
    assert [word for word in ("hero_image", "editor picks", "quince", "-plum") if word in stored] == []
