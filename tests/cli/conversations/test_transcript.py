"""Paging through a host's transcript without holding it."""

import json
import tracemalloc

from agentroom_cli.conversations.transcript import read_page
from agentroom_cli.hosts.claude_code.transcript import read_line
from agentroom_hub.protocol.conversations import ReadConversation


def line(kind, *blocks):
    return json.dumps({"type": kind, "message": {"content": list(blocks)}}) + "\n"


def said(*texts):
    return line("assistant", *({"type": "text", "text": text} for text in texts))


def page(file, **place):
    return read_page(file, read_line, ReadConversation("ada", **place))


def test_pages_in_either_direction_give_every_entry_once_among_lines_that_cannot_be_read(tmp_path):
    file, texts = tmp_path / "session.jsonl", [str(number) for number in range(180)]
    lines = (said(*texts[start : start + 3]) + '{"type": 7}\n\n' for start in range(0, 180, 3))
    file.write_bytes("".join(lines).encode() + b'\xff\n{"type": "assistant", "mess')

    forwards, offset = [], 0
    while offset is not None:
        found = page(file, offset=offset)
        forwards, offset = forwards + found.entries, found.next
    backwards = (found := page(file)).entries
    while found.earlier is not None:
        backwards = (found := page(file, before=found.earlier)).entries + backwards
    assert [each.text for each in forwards] == [each.text for each in backwards] == texts


def test_a_follower_gets_a_call_again_once_it_has_its_result(tmp_path):
    file = tmp_path / "session.jsonl"
    assert page(file).entries == []
    call = line("assistant", {"type": "tool_use", "id": "call-1", "name": "Bash", "input": {"command": "ls"}})
    file.write_text(call)
    before = page(file)
    assert page(file, since=before.revision).entries == []
    file.write_text(call + line("user", {"type": "tool_result", "tool_use_id": "call-1", "content": "a.py"}))
    (running,), (done,) = before.entries, page(file, since=before.revision).entries
    assert (running.status, done.status, done.text, done.id) == ("running", "done", "a.py", running.id)


def test_a_page_of_a_long_transcript_takes_little_memory(tmp_path):
    file = tmp_path / "session.jsonl"
    file.write_text(said("pear " * 200) * 30_000)
    tracemalloc.start()
    try:
        found = page(file, before=file.stat().st_size // 2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(found.entries) == 50
    assert peak < file.stat().st_size / 30
