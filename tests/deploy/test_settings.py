import json
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from agentroom_hub.protocol import PROTOCOL
from agentroom_hub.settings import CannotStart, Settings
from tests.support.programs import REPOSITORY
from tests.support.room import http


def read(name):
    return (REPOSITORY / name).read_text()


def test_requirements_pin_every_dependency_and_end_in_the_project():
    *lines, last = read("requirements.txt").splitlines()
    pins = [Requirement(line) for line in lines]
    assert last == "."
    assert all([each.operator for each in pin.specifier] == ["=="] for pin in pins)
    dependencies = tomllib.loads(read("pyproject.toml"))["project"]["dependencies"]
    for platform in ("linux", "darwin"):
        machine = {"sys_platform": platform, "platform_machine": "x86_64"}
        pinned, needs = (
            [each for each in requirements if not each.marker or each.marker.evaluate(machine)]
            for requirements in (pins, map(Requirement, dependencies))
        )
        for needed in needs:
            name = canonicalize_name(needed.name)
            versions = [each.version for pin in pinned if pin.name == name for each in pin.specifier]
            assert versions, f"{name} is not pinned. Run `make requirements`."
            assert all(each in needed.specifier for each in versions), f"{needed}: run `make requirements`."


def test_the_manifests_agree_and_set_only_variables_that_the_manual_has():
    blueprint, compose = yaml.safe_load(read("render.yaml")), yaml.safe_load(read("compose.yaml"))
    web = blueprint["services"][0]
    assert f"web: {web['startCommand']}\n" == read("Procfile")
    assert f"FROM python:{read('.python-version').strip()}-slim" in read("Dockerfile")
    names = {each["key"] for each in web["envVars"]} | {*json.loads(read("app.json"))["env"]}
    names |= {*compose["services"]["hub"]["environment"]} - {"PGPASSWORD"}
    assert [name for name in names if f"| `{name}` |" not in read("docs/hub/running.md")] == []


@pytest.mark.parametrize(
    ("variables", "cure"),
    [
        ({"DYNO": "web.1"}, "heroku addons:create"),
        ({"RENDER": "true"}, "Render Postgres"),
        ({"RAILWAY_ENVIRONMENT_ID": "1", "HUB_IN_IMAGE": "1"}, "${{Postgres.DATABASE_URL}}"),
        ({"HUB_IN_IMAGE": "1", "DATABASE_URL": " "}, "mount a volume"),
    ],
)
def test_an_embedded_database_on_a_disposable_disk_is_refused(machine, variables, cure):
    done = machine.agentroom("hub", "--port", "0", "--data-dir", "data", env=variables, check=False)
    assert (done.returncode, (machine.home / "data").exists()) == (1, False)
    assert cure in done.stderr


def test_a_hub_that_others_can_reach_says_what_it_lacks(hub, start_hub):
    reachable = start_hub(PUBLIC_URL="https://hub.example.com", WEB_CONCURRENCY=2).log.read_text()
    for warning in ("NO ADMIN KEY", "Set HUB_CLIENT_SOURCE"):
        assert warning in reachable
        assert warning not in hub.log.read_text()
    assert "runs one worker" in reachable


@pytest.mark.parametrize(
    ("variables", "address"),
    [
        ({}, None),
        ({"RENDER": "true", "RENDER_EXTERNAL_HOSTNAME": "a.onrender.com"}, "https://a.onrender.com"),
        ({"RAILWAY_ENVIRONMENT_ID": "1", "RAILWAY_PUBLIC_DOMAIN": "a.railway.app"}, "https://a.railway.app"),
        ({"DYNO": "web.1"}, None),
        ({"RENDER": "1", "RENDER_EXTERNAL_HOSTNAME": "a", "PUBLIC_URL": "http://b:81"}, "http://b:81"),
        ({"PUBLIC_URL": "\ufeff HTTPS://Hub.Example.com/\r\n"}, "https://hub.example.com"),
    ],
)
def test_the_public_address(variables, address):
    assert Settings.read(variables).public_url == address


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(
            ("PUBLIC_URL", url)
            for url in ("hub.example.com", "https://", "https://a/hub", "https://a:b", "https://[")
        ),
        ("DATABASE_URL", "mysql://sam:hunter2@db"),
        *(("DATABASE_URL", f"postgres://sam:{odd}hunter2@db/x") for odd in ("a/", "a@", "a ", "%zz", "%ff")),
        *(("DATABASE_URL", f"postgres://sam:hunter2@{rest}") for rest in ("[::1/x", "db/x?pgbouncer=true")),
        *(
            ("REDIS_URL", f"redis://:{odd}@cache")
            for odd in ("hunter2/a", "#hunter2", "1?hunter2", "[hunter2]")
        ),
        *(
            ("REDIS_URL", f"rediss://:hunter2@{rest}")
            for rest in ("a:b", "a?ssl_cert_reqs=CERT_NONE", "a?b=1")
        ),
        ("HUB_REDIS_SELF_SIGNED", "maybe"),
        ("WEB_CONCURRENCY", "two"),
        ("HUB_ACTIVITY_DAYS", "9" * 20),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(CannotStart, match=name) as caught:
        Settings.read({name: value})
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("DATABASE_URL", "postgres://sam:a%40b%2Fc#d?e:f@db:5432/x?sslmode=require"),
        ("DATABASE_URL", "postgresql://sam@/x?host=%2Ftmp"),
        ("DATABASE_URL", "postgresql://db/x?user=sam@example"),
        ("REDIS_URL", "rediss://:a@b%c@cache:6380/0?ssl_cert_reqs=none"),
        ("REDIS_URL", "unix:///run/redis@1.sock"),
    ],
)
def test_an_unusual_url_that_its_driver_reads_is_kept(name, url):
    assert getattr(Settings.read({name: url}), name.lower()) == url


def test_only_a_volume_outlasts_a_deploy(tmp_path):
    render, heroku = (Settings.read({marker: "1"}).platform for marker in ("RENDER", "DYNO"))
    mount = Path("/dev")
    (tmp_path / "link").symlink_to(mount)
    assert [render.keeps(each) for each in (mount, tmp_path / "link", tmp_path, Path("/"))] == [1, 1, 0, 0]
    assert not heroku.keeps(mount)


def test_links_follow_any_host_name_and_forwarded_https(hub):
    headers = {"Host": "odd-name.trycloudflare.com", "X-Forwarded-Proto": "https"}
    founded = http.post(f"{hub.url}/api/rooms", json={"name": "shop", "you": "Sam"}, headers=headers).json()
    assert founded["link"].startswith("https://odd-name.trycloudflare.com/link/")
    assert "--hub https://odd-name.trycloudflare.com " in founded["invitation"]["join"]


def test_only_a_client_that_is_too_new_is_refused(room):
    def call(protocol):
        headers = {"Authorization": f"Bearer {room.sam.secret}", "Agentroom-Protocol": str(protocol)}
        return http.post(f"{room.hub.url}/api/head", json={}, headers=headers)

    assert [call(protocol).status_code for protocol in (PROTOCOL - 1, PROTOCOL, "")] == [200] * 3
    assert call(PROTOCOL + 1).json()["error"]["code"] == "hub_too_old"
