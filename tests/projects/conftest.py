import pytest

SCHEMA = """\
CREATE TABLE authors (
    id serial PRIMARY KEY,
    name text NOT NULL,
    avatar_image text NOT NULL
);

CREATE TABLE articles (
    id serial PRIMARY KEY,
    title text NOT NULL,
    hero_image text NULL, -- absent until an editor picks one
    body text NOT NULL
);
"""


def fill(clone, files):
    for path, text in files.items():
        (clone / path).parent.mkdir(parents=True, exist_ok=True)
        (clone / path).write_bytes(text if isinstance(text, bytes) else text.encode())


def repository(machine, name, files):
    machine.git("init", name)
    fill(clone := machine.home / name, files)
    machine.git("add", ".", cwd=clone)
    machine.git("commit", "--quiet", "-m", f"Start {name}", cwd=clone)
    return clone


@pytest.fixture
def api(new_teammate, room, machine):
    """sam-claude, in project api."""
    files = {"db/schema.sql": SCHEMA, "pyproject.toml": "", "src/app.py": "", ".gitignore": "*.log\nbuild/\n"}
    return new_teammate(room, machine, repository(machine, "api", files), "--project", "API")


@pytest.fixture
def web(kim):
    """Kim's agent in project web, which has no clone."""
    return kim.bring("web-agent", project="web")
