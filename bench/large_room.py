"""A room with a long past, beside a new one."""

import itertools
from functools import partial

from agentroom_hub.protocol import limits
from bench.callers import TEXT
from bench.client import hook, seated
from bench.figures import Figure, in_turns, milliseconds
from tests.support.room import Room, http

EVENTS, TASKS, LEASES = 100_000, 1000, 5000
USUAL = {"messages": 1000, "tasks": 50, "leases": 50, "decisions": 30}

# Copies the room's last message and its event, since sending them all would take minutes.
_REPEAT = """
    WITH room AS (SELECT id, head, (counters ->> 'message')::int AS last FROM rooms WHERE id = %s),
    copies AS (SELECT room.*, n FROM room, generate_series(1, %s) n),
    said AS (
        INSERT INTO messages SELECT (jsonb_populate_record(m, jsonb_build_object('id', last + n))).*
        FROM copies c JOIN messages m ON (m.room, m.id) = (c.id, last)),
    told AS (
        INSERT INTO events SELECT room, head + n, kind, jsonb_set(
            frame::jsonb || jsonb_build_object('seq', head + n, 'id', last + n),
            '{message,id}', to_jsonb(last + n))
        FROM copies c JOIN events e ON (e.room, e.seq) = (c.id, head))
    UPDATE rooms r SET head = c.head + n, counters = counters || jsonb_build_object('message', last + n)
    FROM (SELECT * FROM copies ORDER BY n DESC LIMIT 1) c WHERE r.id = c.id
"""


def repeat(room, table, noun, times):
    """Copies the last task or decision, and the last event about it."""
    columns = room.sql(
        "SELECT column_name FROM information_schema.columns "
        "WHERE table_name = %s AND column_name <> 'id' AND is_generated = 'NEVER'",
        table,
    )
    names = ", ".join(f'"{name}"' for (name,) in columns)
    room.sql(
        f"""WITH last AS (SELECT * FROM {table} WHERE room = %s ORDER BY id DESC LIMIT 1),
            copies AS (INSERT INTO {table} (id, {names})
                       SELECT id + n, {names} FROM last, generate_series(1, %s) n RETURNING id)
            UPDATE rooms SET counters = counters || jsonb_build_object('{noun}', (SELECT max(id) FROM copies))
            WHERE id = (SELECT room FROM last)""",
        *(room.id, times),
    )
    room.sql(
        f"""WITH last AS (SELECT * FROM events WHERE room = %s AND starts_with(kind, '{noun}.')
                          ORDER BY seq DESC LIMIT 1),
            copies AS (INSERT INTO events SELECT room, head + n, kind, jsonb_set(
                           frame::jsonb || jsonb_build_object('seq', head + n),
                           '{{{noun},id}}', to_jsonb((frame::jsonb #>> '{{{noun},id}}')::int + n))
                       FROM last JOIN rooms ON id = room, generate_series(1, %s) n RETURNING seq)
            UPDATE rooms SET head = head + (SELECT count(*) FROM copies)
            WHERE id = (SELECT room FROM last)""",
        *(room.id, times),
    )


def until_indexed(room):
    """A real room is indexed for search as it grows, and not in the middle of a measurement."""
    while not room.sam.search_room(query="anything")["complete"]:
        pass


def _room(stage, events, tasks, leases):
    room = Room(stage.hubs[0])
    holder = room.sam.bring("holder")
    for number in range(tasks):
        holder.create_task(title=f"Task {number}", description=TEXT, paths=[f"tasks/{number}/"])
    for start in range(0, leases, 500):
        holder.claim_paths(paths=[f"src/{number % 50}/{number}.py" for number in range(start, leases)[:500]])
    holder.send_message(text=TEXT)
    room.sql(_REPEAT, room.id, events)
    until_indexed(room)
    teammate, cookie = seated(stage, room), f"room_{room.id}={room.sam.in_browser().secret}"
    paths = (f"src/7/new-{number}/" for number in itertools.count())

    def load_page():
        http.get(f"{room.hub.url}/room/{room.id}", headers={"Cookie": cookie}).raise_for_status()

    return room, {
        "claim": partial(milliseconds, lambda: holder.claim_paths(paths=[next(paths)])),
        "hook": partial(hook, teammate, "ours.py"),
        "briefing": partial(milliseconds, teammate.at_hub.briefing),
        "page load": partial(milliseconds, load_page),
    }


def compare(stage):
    room, large = _room(stage, EVENTS, TASKS, LEASES)
    # Enough to fill the page's feed, as any room does in its first hour.
    _, small = _room(stage, 100, 10, 20)
    # Postgres would do this by itself long before a real room grew so large.
    room.sql("ANALYZE")
    for what in large:
        taken, baseline = in_turns(40, large[what], small[what])
        yield Figure(f"Large room against small: {what}", taken, "ms", baseline, at_most=2)


def _agents_calls(stage, messages, tasks, leases, decisions):
    room = Room(stage.hubs[0])
    holder, ada = room.sam.bring("holder"), room.sam.bring("ada")
    holder.create_task(title="Prices", description=TEXT)
    holder.update_task(id=1, status="done")
    repeat(room, "tasks", "task", tasks * 4 // 5 - 1)
    holder.create_task(title="Prices", description=TEXT)
    repeat(room, "tasks", "task", tasks // 5 - 1)
    holder.record_decision(what="Prices are in cents", why=TEXT)
    room.sam.review_decision(id=1, accept=True)
    repeat(room, "decisions", "decision", decisions - 1)
    ada.set_baseline()
    for start in range(0, leases, 500):
        holder.claim_paths(paths=[f"src/{number % 50}/{number}.py" for number in range(start, leases)[:500]])
    holder.send_message(text="The ledger is rounded down.", to="Sam")
    holder.send_message(text=TEXT, to="Sam")
    room.sql(_REPEAT, room.id, messages)
    until_indexed(room)
    ada.read_inbox()
    page = {"limit": limits.PAGE_ROWS}

    def timed(call, undo=lambda: None, **arguments):
        return lambda: (milliseconds(partial(call, **arguments)), undo())[0]

    def after(first, sampler):
        return lambda: (first(), sampler())[1]

    task = ada.create_task(title="Prices in cents", paths=["prices/"])["id"]
    reopen = partial(ada.update_task, id=task, status="open")
    return room, {
        "claim_edit": timed(holder.claim_edit, partial(holder.release_paths, paths=["a.py"]), files=["a.py"]),
        "claim_paths": timed(ada.claim_paths, ada.release_paths, paths=["src/7/new/"]),
        "claim_paths of `**/*.css`": timed(ada.claim_paths, ada.release_paths, paths=["**/*.css"]),
        "release_paths": after(
            partial(holder.claim_edit, files=["a.py"]), timed(holder.release_paths, paths=["a.py"])
        ),
        "hand_over": after(
            partial(holder.claim_edit, files=["a.py"]),
            timed(
                holder.hand_over,
                branch="main",
                commit="",
                files=[{"path": "a.py", "reach": "pushed", "blob": ""}],
                release=True,
            ),
        ),
        "claim_task": timed(ada.claim_task, reopen, id=task),
        "update_task": after(partial(ada.claim_task, id=task), timed(reopen)),
        "list_tasks": timed(ada.list_tasks, **page),
        "list_leases": timed(ada.list_leases, **page),
        "list_decisions": timed(ada.list_decisions, **page),
        "briefing": timed(ada.briefing),
        "read_inbox": timed(ada.read_inbox),
        "search_room for a rare word": timed(ada.search_room, query="ledger"),
        "search_room for a common word": timed(ada.search_room, query="cents"),
        "create_task": timed(ada.create_task, title="Next", depends_on=[1, task]),
        "send_message": timed(ada.send_message, text=TEXT, to="Sam"),
    }


def hundredfold(stage):
    room, large = _agents_calls(stage, **{noun: 100 * count for noun, count in USUAL.items()})
    _, usual = _agents_calls(stage, **USUAL)
    room.sql("ANALYZE")
    for what in large:
        taken, baseline = in_turns(15, large[what], usual[what])
        yield Figure(f"A room 100 times the usual: {what}", taken, "ms", baseline, at_most=3)
