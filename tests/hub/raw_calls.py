"""Calls with their arguments as raw JSON text, so that a test can send what no encoder would."""

from tests.support.room import http


def over_http(member, operation, arguments, **headers):
    headers |= {"Authorization": f"Bearer {member.secret}"}
    return http.post(f"{member.url}/api/{operation}", content=arguments, headers=headers)


def over_mcp(member, method, params="{}"):
    return http.post(
        f"{member.url}/mcp",
        content=f'{{"jsonrpc": "2.0", "id": 1, "method": "{method}", "params": {params}}}',
        headers={
            "Authorization": f"Bearer {member.secret}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
        },
    )


def as_tool(member, operation, arguments="{}"):
    return over_mcp(member, "tools/call", f'{{"name": "{operation}", "arguments": {arguments}}}')


def text_of(response):
    return "\n".join(block["text"] for block in response.json()["result"]["content"])
