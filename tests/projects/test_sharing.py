"""What a clone shares, how it is masked, and how it is searched."""

import sqlite3
from contextlib import closing

import pytest

from agentroom_cli.sharing.index import FILE, Index
from agentroom_cli.sharing.masking import mask
from agentroom_cli.sharing.rules import Rules
from agentroom_cli.sharing.shared_files import SharedFiles
from agentroom_hub.protocol import fields
from agentroom_hub.protocol.hidden import is_hidden
from agentroom_hub.protocol.patterns import parse
from tests.projects.conftest import SCHEMA, fill, repository
from tests.support.room import refused
from tests.support.waiting import until

# In halves, so that no scanner takes this file for a leak.
GITHUB, AMAZON = "ghp" + "_a1B2c3D4e5F6g7H8i9J0", "AKIA" + "A1B2C3D4E5F6G7H8"
KEY_START = "-----BEGIN PRIVATE KEY-----;"


@pytest.mark.parametrize(
    ("path", "text", "masked"),
    [
        ("a.py", 'DB_PASSWORD = "hunter2"  # ours', 'DB_PASSWORD = "•••"  # ours'),
        ("a.py", "api_key: str = 'it\\'s'", "api_key: str = '•••'"),
        ("a.ts", "connect({ clientSecret: `abc` })", "connect({ clientSecret: `•••` })"),
        ("a.json", '{"token":"abc","user":"sam"}', '{"token":"•••","user":"sam"}'),
        ("a.yml", "db:\n  password: hunter two\n  user: sam", "db:\n  password: •••\n  user: sam"),
        ("a.sh", "export SECRET_KEY_BASE=abc", "export SECRET_KEY_BASE=•••"),
        ("a.xml", "<password>abc</password>", "<password>•••</password>"),
        ("a.md", "postgres://sam:p@ss@db/shop", "postgres://sam:•••@db/shop"),
        ("a.md", f"use {GITHUB} or {AMAZON}.", "use ••• or •••."),
        ("a.http", "Authorization: Bearer abc123def456ghi", "Authorization: Bearer •••"),
        ("a.go", 'k := "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"', 'k := "•••"'),
        (
            "a.txt",
            "-----BEGIN RSA PRIVATE KEY-----\nab\ncd\n-----END",
            "-----BEGIN RSA PRIVATE KEY-----•••\n\n\n-----END",
        ),
    ],
)
def test_secrets_are_masked(path, text, masked):
    assert mask(text, path) == masked


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.cs", 'Open("Server=db;User Id=sa;Password=@@;");'),
        ("a.py", 'connect("host=db user=sam password=@@")'),
        ("a.py", 'get("https://example.com/?api_key=@@&page=1")'),
        ("a.py", 'KEY = os.environ.get("DJANGO_SECRET_KEY", "@@")'),
        ("a.py", 'SECRET_KEY = (\n    "@@"\n)\nname = "shop"'),
        ("a.py", "# staging password: @@"),
        ("a.js", "sign(process.env.JWT_SECRET || '@@', { user: 'sam', pass: '@@' })"),
        ("a.php", "define('DB_PASSWORD', '@@');"),
        ("a.java", 'source.setPassword("@@");'),
        ("a.go", 'const apiKey string = "@@"'),
        ("a.rs", 'const API_KEY: &str = "@@";'),
        ("a.sql", "CREATE USER a WITH PASSWORD '@@';\nCREATE USER b IDENTIFIED BY '@@';"),
        ("a.yml", "- name: DB_PASSWORD\n  value: @@\n- name: PORT\n  value: 80"),
        ("a.yml", "db:\n  password: |\n    @@\n    @@\n  user: sam"),
        ("a.config", '<add key="ApiKey" value="@@" />'),
        ("a.sh", "curl -s -u sam:@@ localhost && mysql --password @@ shop"),
        ("Dockerfile", "ENV DB_PASSWORD @@"),
    ],
)
def test_a_secret_is_masked_as_each_language_writes_it(path, text):
    assert mask(text.replace("@@", "hunter2"), path) == text.replace("@@", "•••")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.ts", "interface User { password: string; token?: Token | null }"),
        ("a.py", 'token = request.headers["token"]\nif password == "": max_tokens = 4096'),
        ("a.py", 'token_type = "bearer"\nprimary_key = "id"\nTOKEN_URL = "/oauth/token"'),
        ("a.sql", "password text NOT NULL,"),
        ("a.ts", 'fetch(url, { credentials: "include", token: `Bearer ${jwt}` })'),
        ("a.ts", 'forgotPassword: "/auth/forgot", password: "Password must be long"'),
        ("a.py", 'print("token: " + name + "!", f"postgres://{user}:{password}@db")'),
        ("a.py", 'if text.startswith("-----BEGIN PRIVATE KEY-----"):\n    return load(text)'),
        ("a.md", "password: at least 8 characters\nconst token = await login(user)"),
        ("a.yml", "id-token: write\npassword_min_length: 8\ntoken: ${{ secrets.TOKEN }}"),
        ("package.json", '"jsonwebtoken": "^9.0.0"'),
        ("a.gql", "token: AuthToken!"),
        ("a.yml", "password:\n  type: string\ntoken: ${TOKEN}\nsecret: true"),
        ("a.json", '{"password": "string", "class": "a-rather-long-name-of-a-class-in-css-v2"}'),
        ("a.md", "See https://example.com:8080/a@b and sk-learn-is-a-library-name."),
    ],
)
def test_what_is_no_secret_stays_readable(path, text):
    assert mask(text, path) == text


@pytest.mark.timeout(60)
@pytest.mark.long
@pytest.mark.parametrize(
    "unit", ["token=", 'token="\\', "://a:", "sk-", '"a', "Bearer ", "token: ", "secret>", "a", KEY_START]
)
def test_masking_a_file_of_the_largest_size_ends(unit):
    assert mask(unit * (2**20 // len(unit)) + "\nthe end", "a.txt").endswith("the end")


@pytest.mark.parametrize("path", ["#.env#", ".env copy", "a.pem (1)", "serviceAccountKey.json", ".envs/web"])
def test_keys_are_hidden_under_the_names_that_tools_give_them(path):
    assert is_hidden(path)


def test_what_was_taken_out_stays_out_until_it_is_shared_by_name():
    def allowed():
        return [
            path
            for path in ("src/a.py", "src/private/b.py", "c.py")
            if rules.allow(parse(path, literal=True))
        ]

    rules = Rules("", "")
    rules.share(parse("src/"))
    rules.unshare(parse("SRC/private/"))
    rules.share(parse("**/*.py"))
    assert allowed() == ["src/a.py", "c.py"]
    rules.share(parse("src/private/"))
    assert allowed() == ["src/a.py", "src/private/b.py", "c.py"]
    rules.unshare(parse("."))
    assert (rules.shared, rules.withheld) == ([], [])


def test_the_index_ranks_and_never_gives_what_has_changed_or_gone(machine, tmp_path):
    noise = {
        f"src/{number}.py": "def draw(image):\n    return image or None  # null\n" for number in range(30)
    }
    others = {
        "types.ts": "\ufeffexport type Story = {\r\n  coverPhotoURL?: string\r\n}",
        "a.png": b"hero image\0",
    }
    clone = repository(machine, "api", noise | others | {"schema.sql": SCHEMA, "keys.py": 'token = "plum"'})

    def found(question, *, update=True):
        files = SharedFiles(clone, Rules("", "", ["**"])).shared()
        with Index.open(tmp_path) as index:
            assert not update or index.update(files, 60)
            return [(each.path, each.line) for each in index.search(question, files)]

    assert found("Can heroImage be null?")[0] == found("hero images")[0] == ("schema.sql", 10)
    talk = "Hi! I draw an avatar image next to the name text of authors. Is there a `coverPhoto` too?"
    assert found(talk)[0] == ("types.ts", 2)
    assert found("Which image columns does the articles table have?")[0] == ("schema.sql", 7)
    assert found("what is cover_photo_url?") == [("types.ts", 2)]
    assert found("plum") == found('" OR * NEAR(') == found("is it?") == []
    fill(clone, {"types.ts": "// gone\n", "new.md": "\n\ncover photo"})
    assert found("cover photo", update=False) == []
    (clone / "alias.md").symlink_to("new.md")
    assert found("cover photo") == [("new.md", 3)]


def test_a_question_does_not_wait_while_share_is_indexing(api, web):
    api.machine.agentroom("share", "db", cwd=api.clone)
    until(lambda: web.ask_project(project="api", question="heroImage")["online"])
    fill(api.clone, {"db/new.sql": ""})
    (file,) = api.machine.home.glob(f".agentroom/links/*/{FILE}")
    with closing(sqlite3.connect(file)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        asked = web.ask_project(project="api", question="heroImage")
    assert asked["evidence"][0]["line"] == 10
    assert "still being indexed" in asked["summary"]


def test_the_files_listed_are_those_that_can_be_asked_for(machine):
    fine = ["app/[id]/page.tsx", "{a,b}.md", "notes\u00a0: May.md", "設計\u3000メモ.md", "docs/.gitignore"]
    files = dict.fromkeys([*fine, "back\\slash", "end ", "two\nlines"], "") | {"docs/.gitignore": "draft*"}
    fill(clone := repository(machine, "api", files), {"docs/draft.md": ""})
    repository(machine, "api/inner", {"a.md": ""})
    assert list(SharedFiles(clone, Rules("", "", ["**"])).shared()) == sorted(map(fields.file, fine))


def test_a_pattern_that_does_not_do_what_it_seems_to_is_pointed_out(api, web, room):
    def run(*arguments):
        done = api.machine.agentroom(*arguments, cwd=api.clone, check=False)
        return done.stdout + done.stderr

    assert "cannot be negated" in run("share", "src", "!src/app.py")
    assert "'../' is outside this clone" in run("share", "../")
    (api.clone / "alias.py").symlink_to("src/app.py")
    told = run("share", "*.sql", "../api/db", "~/api/alias.py")
    assert "'**/*.sql' looks in all.\n! alias.py makes no file visible now. Either none" in told
    assert "Shared with the room: *.sql, db/**, alias.py. Visible files: 1." in told
    assert run("unshare", "*.sql", "schema.sql", "bd").splitlines()[:-1] == [
        "! schema.sql matches no file that was visible. It looks in the top folder only; "
        "'**/schema.sql' looks in all.",
        "! bd matches no file that was visible.",
    ]
    wish = web.request_access(project="api", path="src", reason="All of it")["id"]
    with refused("conflict", "is a folder"):
        room.sam.in_browser().answer_access(id=wish, grant=True)
    # As when the clone was offline for the grant.
    room.sql("UPDATE access SET status = 'granted' WHERE room = %s", room.id)
    with refused("forbidden", "is a folder"):
        web.read_project_file(project="api", path="src")
    assert "!" not in run("unshare", "db/schema.sql")


@pytest.mark.processes
def test_sharing_from_a_subfolder_paging_and_leaving(api, web, room):
    def run(*arguments, cwd=api.clone):
        return api.machine.agentroom(*arguments, cwd=cwd).stdout

    long = "".join(f"line {number}\n" for number in range(1500))
    fill(api.clone, {"db/Long.txt": long, "db/dump.bin": b"\0", "db/forced.log": "x"})
    api.machine.git("add", "--force", "db/forced.log", cwd=api.clone)
    (api.clone / "db/alias.sql").symlink_to("schema.sql")
    assert "! .env makes no file visible" in run("share", ".", "../.env", cwd=api.clone / "db")
    assert run("visible-files").split() == ["db/Long.txt", "db/alias.sql", "db/schema.sql"]
    pages = [web.read_project_file(project="api", path="DB/long.txt")]
    while pages[-1]["next"]:
        pages.append(web.read_project_file(project="api", path="db/Long.txt", offset=pages[-1]["next"]))
    assert "".join(page["content"] for page in pages) == long
    with refused("forbidden", "not text"):
        web.read_project_file(project="api", path="db/dump.bin")
    with refused("forbidden", "is a folder"):
        web.read_project_file(project="api", path="db/")
    api.machine.git("worktree", "add", tree := api.machine.home / "feature", cwd=api.clone)
    run("unshare", "db/*.sql")
    told = run("share", tree / "db/schema.sql", cwd=tree)
    assert "You took out db/*.sql" in told
    assert "read from the main worktree" in told
    assert (
        "only they may run it"
        in api.hook("PreToolUse", tool_name="Bash", tool_input={"command": "agentroom share ."}).refusal
    )

    run("leave")
    run("join", "--name", "again", "--agent", "other", "--project", "api")
    assert run("visible-files") == ""
