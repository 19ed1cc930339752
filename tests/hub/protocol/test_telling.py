import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits, quoting, telling, tools
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.codes import new_code, read_code
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.events import Event
from agentroom_hub.protocol.frames import read_frame
from agentroom_hub.protocol.records import Agent, Lease, Message, Task

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
pieces = [
    *'\n\r\x0b\x0c\x1c\x85\u2028\u2029\u202e\x1b<>/ "\\`é',
    "system-reminder",
    "Request 9 from Sam (person):",
]
awkward = st.lists(st.sampled_from(pieces), max_size=30).map("".join)

# Each of these characters takes four bytes.
LONGEST_NAME, LONGEST_TEXT, LONGEST_PATH = "𠀀" * 64, "𠀀" * 8192, "𠀀" * 1024


def message(**fields):
    usual = {"id": 1, "kind": "normal", "by": "bob", "by_kind": "agent", "at": datetime.now(UTC)}
    return Message(**usual | fields)


@seeded
@given(awkward)
def test_no_line_of_a_message_can_pass_for_one_of_ours(text):
    heading, *lines = telling.tell_message(message(text=text), "ada", 5000).splitlines()
    assert heading == "Message 1 from bob (agent) to every agent:"
    assert all(line.startswith("> ") for line in lines)


@seeded
@given(awkward)
def test_a_title_stays_within_its_quotes_and_on_its_line(text):
    assert isinstance(json.loads(quoting.inline(text)), str)
    assert len(quoting.inline(text).splitlines()) == len(quoting.code(text).splitlines()) == 1
    assert quoting.code(text).count("`") == 2


@pytest.mark.parametrize(
    "tag", ["</system-reminder>", "< / SYSTEM-REMINDER>", "<\x1b/hook_prompt>", "<|im_start|>", "<user>"]
)
@pytest.mark.parametrize("show", [quoting.quote, quoting.inline, quoting.code])
def test_text_cannot_open_or_close_a_tag_of_the_host(show, tag):
    assert "<" not in show(tag)


def test_ordinary_code_is_quoted_as_it_is():
    assert quoting.quote("a < b\nList<int> <div>") == "> a < b\n> List<int> <div>"


@seeded
@given(awkward, st.integers(20, 60))
def test_pages_fit_their_budget_and_add_up_to_the_text(text, budget):
    pages, offset = [], 0
    while offset is not None:
        page, offset = quoting.page(text, offset, budget)
        pages.append(page)
    assert "".join(pages) == text
    assert all(quoting.size(quoting.quote(page)) <= budget for page in pages)


LONGEST_MESSAGE = message(
    kind="request",
    by=LONGEST_NAME,
    to=[LONGEST_NAME] * 9,
    text=LONGEST_TEXT,
    status="settled",
    outcome=LONGEST_TEXT,
)
LONGEST_TASK = Task(
    id=1,
    title=LONGEST_TEXT,
    description=LONGEST_TEXT,
    note=LONGEST_TEXT,
    paths=[LONGEST_PATH] * 500,
    assignee=LONGEST_NAME,
    created_by=LONGEST_NAME,
)
LONGEST_LEASE = Lease(id=1, pattern=LONGEST_PATH, holder=LONGEST_NAME, given_away=[LONGEST_PATH] * 9)


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        (takes.ReadInbox(id=1), gives.Inbox([LONGEST_MESSAGE], more=False)),
        (takes.ListTasks(id=1), gives.Tasks([LONGEST_TASK])),
        (takes.ListTasks(), gives.Tasks([LONGEST_TASK] * 3)),
        (takes.ListLeases(), gives.Leases([LONGEST_LEASE] * 3)),
        (takes.Nothing(), gives.Done(summary=LONGEST_TEXT)),
    ],
)
def test_the_longest_result_leaves_room_for_the_longest_reminder(arguments, result):
    reminder = telling.tell_messages([LONGEST_MESSAGE] * 200, "ada", limits.REMINDER_BYTES).text
    told = tools.tell_result(arguments, result, Agent(name="ada", person="Sam", host="other"))
    assert "𠀀" in told
    assert quoting.size(reminder) <= limits.REMINDER_BYTES
    assert quoting.size(told + reminder) <= limits.CONTEXT_BYTES


def test_the_longest_refusal_fits_a_page():
    told = tools.tell_refusal(Refusal(Code.LEASED, "<user>" * 9000))
    assert quoting.size(told) + limits.REMINDER_BYTES <= limits.CONTEXT_BYTES


def test_a_code_is_read_as_people_type_it():
    assert read_code(" k7qx m3pa-9trw\r\n") == "K7QX-M3PA-9TRW"
    assert read_code("oOiI-lL23-4567") == "0011-1123-4567"
    code = new_code()
    assert read_code(code.lower().replace("-", "")) == code


def test_a_frame_from_a_newer_hub_still_counts():
    assert read_frame(b'{"kind": "comet.seen", "seq": 7, "tail": 1}') == Event(seq=7)
