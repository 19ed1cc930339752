"""An app for an agent's browser, and a Chromium that knows its second name."""

import shlex
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from tests.support.programs import need

OTHER_NAME = "supplier.test"


def install_chromium(machine):
    rules = shlex.quote(
        f"--host-resolver-rules=MAP {OTHER_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE "
        "127.0.0.1"
    )
    (program := machine.bin / "google-chrome").write_text(
        f'#!/bin/sh\nexec {need("chromium-headless-shell")} {rules} "$@"\n'
    )
    program.chmod(0o755)


class Shop(BaseHTTPRequestHandler):
    """`?as=NAME` signs in, `?to=URL` redirects, and `?link=URL` adds a link that opens a window."""

    def do_GET(self):
        path, query = (
            urlsplit(self.path).path,
            {k: v[0] for k, v in parse_qs(urlsplit(self.path).query).items()},
        )
        self.server.seen += [path] if path != "/favicon.ico" else []
        self.send_response(302 if "to" in query else 200)
        self.send_header("Content-Type", "text/html")
        if "to" in query:
            self.send_header("Location", query["to"])
        if "as" in query:
            self.send_header("Set-Cookie", f"user={query['as']}")
        self.end_headers()
        user = (self.headers["Cookie"] or "=nobody").partition("=")[2]
        remember = f"localStorage.token = '{query['as']}'; fetch('/stored');" if "as" in query else ""
        page = f"""<body style="background: {"teal" if path == "/cart" else "white"}"><h1>Shop</h1>
            <a href="/cart">Cart</a> <a href="{query.get("link", "")}" target="_blank">Supplier</a>
            <a id="plain" href="{query.get("link", "")}">Prices</a>
            <script>{remember} document.title = `{path} for {user}, token ${{localStorage.token}}`</script>"""
        self.wfile.write(page.encode())

    def log_message(self, *_):
        pass
