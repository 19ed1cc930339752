"""A hub behind a company's CA and its proxies, all on loopback."""

import json
import os
import select
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from agentroom_cli import network
from tests.support.ports import reserved_port
from tests.support.programs import need
from tests.support.waiting import until

# It resolves to loopback with no lookup, but the client does not know it for this machine.
HOST = "127.1"


class Relay(socketserver.ThreadingTCPServer):
    """Passes each connection on to one port, whatever `greet` has been asked for."""

    daemon_threads = True

    def __init__(self, target, greet):
        super().__init__(("127.0.0.1", 0), None)
        self.target, self.greet, self.port = target, greet, self.server_address[1]
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def finish_request(self, request, _):
        with (
            suppress(OSError),
            self.greet(request) as client,
            socket.create_connection(("127.0.0.1", self.target)) as server,
        ):
            other = {client: server, server: client}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def as_http_proxy(client):
    with client.makefile("rb") as lines:
        while lines.readline().strip():
            pass
    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    return client


def as_socks_proxy(client):
    for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
        client.recv(512)
        client.sendall(answer)
    return client


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    making = "req -x509 -newkey rsa:2048 -nodes -keyout key -out ca.pem -subj /CN=hub"
    for arguments in (f"{making} -addext subjectAltName=DNS:{HOST}", "rehash ."):
        subprocess.run([need("openssl"), *arguments.split()], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def tls(hub, certificates):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / "ca.pem", certificates / "key")
    with Relay(hub.port, lambda client: context.wrap_socket(client, server_side=True)) as front:
        yield front


def join(room, machine, clone, url, **options):
    seat = "--pair", room.sam.pair()["code"], "--name", "ada", "--agent", "codex"
    return machine.agentroom("join", "--hub", url, *seat, cwd=clone, **options)


def restart_link_as_codex_does(room, machine, clone):
    """Its MCP server is given none of the variables that `join` had."""

    def connected():
        return {each["name"]: each["connected"] for each in room.sam.snapshot()["presence"]}["ada"]

    until(connected)
    machine.end_links()
    until(lambda: not connected())
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "briefing"}}
    with subprocess.Popen(
        ["agentroom", "mcp"], cwd=clone, env=machine.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        server.stdin.write(json.dumps(call).encode() + b"\n")
        server.stdin.flush()
        server.stdout.readline()
        until(connected)


@pytest.mark.parametrize(
    ("variable", "scheme", "greet"),
    [("https_proxy", "http", as_http_proxy), ("ALL_PROXY", "socks5h", as_socks_proxy)],
)
def test_commands_and_a_restarted_link_use_the_proxy_and_the_ca(
    room, machine, clone, tls, certificates, variable, scheme, greet
):
    with Relay(tls.port, greet) as proxy, reserved_port() as closed:
        env = {variable: f"{scheme}://127.0.0.1:{proxy.port}", "SSL_CERT_DIR": str(certificates)}
        join(room, machine, clone, f"https://{HOST}:{closed}", env=env)
        restart_link_as_codex_does(room, machine, clone)


def test_a_remembered_proxy_that_is_gone_does_not_keep_the_link_from_the_hub(room, machine, clone):
    with Relay(room.hub.port, as_socks_proxy) as proxy:
        env = {"socks_proxy": f"127.0.0.1:{proxy.port}"}
        join(room, machine, clone, f"http://{HOST}:{room.hub.port}", env=env)
    restart_link_as_codex_does(room, machine, clone)


def test_no_tls_failure_advises_plain_http(room, machine, clone, tls):
    for port, cure in ((tls.port, "company's own CA"), (room.hub.port, "does not speak HTTPS")):
        said = join(room, machine, clone, f"https://{HOST}:{port}", check=False).stderr
        assert cure in " ".join(said.split())
        assert "http://" not in said


@pytest.mark.skipif(sys.platform != "linux", reason="Only there is the system's trust a file.")
def test_a_ca_that_only_the_system_knows_is_trusted(machine, room, tls, certificates):
    script = f"""
from truststore import _openssl as system
system._CA_FILE_CANDIDATES = [{str(certificates / "ca.pem")!r}]
system.ssl.get_default_verify_paths = lambda: system.ssl.DefaultVerifyPaths(*[None] * 6)
from agentroom_cli import hub_api
from agentroom_hub.protocol import arguments, operations
hub, secret = "https://{HOST}:{tls.port}", {room.sam.secret!r}
print(hub_api.call(hub, secret, operations.SNAPSHOT, arguments.Nothing()).you)
with hub_api.socket(hub, secret) as socket:
    print(socket.recv())
"""
    assert machine.run(sys.executable, "-c", script).stdout.startswith('Sam\n{"kind":"hello"')


@pytest.mark.parametrize(
    ("variables", "proxy"),
    [
        ({"https_proxy": "proxy:3128"}, "http://proxy:3128"),
        ({"socks_proxy": "http://proxy:1080"}, "socks5h://proxy:1080"),
        ({"all_proxy": "socks://proxy:1080/"}, "socks5h://proxy:1080/"),
        ({"all_proxy": "socks5://other:1080", "HTTPS_PROXY": "http://proxy:3128"}, "http://proxy:3128"),
        ({"https_proxy": "proxy:3128", "no_proxy": ".example"}, None),
    ],
)
def test_commands_and_sockets_choose_the_same_proxy(monkeypatch, variables, proxy):
    monkeypatch.setattr(os, "environ", variables)
    assert [network.proxy_for(f"{scheme}://hub.example/ws") for scheme in ("https", "wss")] == [proxy, proxy]
