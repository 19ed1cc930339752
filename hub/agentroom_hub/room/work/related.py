"""What relates to a task: the decisions, contract documents and open questions that share its words."""

from msgspec import Struct

from agentroom_hub.protocol.quoting import inline
from agentroom_hub.protocol.records import Task
from agentroom_hub.room.core.act import Act

_EACH = 3
_READ_CHARACTERS = 2000
# The room is locked meanwhile, so only the newest are weighed.
_DECISIONS_RANKED = 500
_QUESTIONS_READ = 50
# Too common in paths and titles to show a relation. They are spelled as the SQL function `topics` stems them.
_STOP_WORDS = (
    "add app build creat css fix go html implement js lib make md new py src ts tsx updat use work write"
)


class _Related(Struct):
    name: str
    gist: str


async def describe(act: Act, task: Task) -> str:
    text = " ".join([task.title, *task.paths[:20], task.description])[:_READ_CHARACTERS]
    found = await act.rows(
        _Related,
        """WITH wanted AS (
               SELECT %(room)s AS room, string_agg(quote_literal(lexeme), ' | ')::tsquery AS query
               FROM unnest(ts_delete(topics(%(text)s), %(stop_words)s::text[]))),
           latest AS (
               SELECT DISTINCT ON (doc) room, doc, version, proposal, deprecated
               FROM documents JOIN wanted USING (room) ORDER BY doc, version DESC)
           (SELECT 'Decision ' || id AS name, what AS gist FROM (
                SELECT id, what, topics FROM decisions
                WHERE room = %(room)s AND status = 'approved' AND topics @@ (SELECT query FROM wanted)
                ORDER BY id DESC LIMIT %(decisions)s) newest, wanted
            ORDER BY ts_rank(topics, query) DESC, id DESC LIMIT %(limit)s)
           UNION ALL
           (SELECT concat('Contract document ', l.doc, ' v', version,
                          CASE WHEN deprecated THEN ', deprecated' END), ''
            FROM latest l JOIN wanted USING (room) JOIN proposals p ON (p.room, p.id) = (l.room, l.proposal)
            WHERE topics @@ query ORDER BY ts_rank(topics, query) DESC, l.doc LIMIT %(limit)s)
           UNION ALL
           (SELECT concat('Open question ', id, ' from ', by, ' to ', project), text
            FROM (SELECT id, by, project, left(text, %(characters)s) AS text FROM messages
                  WHERE room = %(room)s AND unanswered ORDER BY id DESC LIMIT %(questions)s) newest, wanted
            WHERE topics(text) @@ query
            ORDER BY ts_rank(topics(text), query) DESC, id DESC LIMIT %(limit)s)""",
        text=text,
        stop_words=_STOP_WORDS.split(),
        limit=_EACH,
        decisions=_DECISIONS_RANKED,
        questions=_QUESTIONS_READ,
        characters=_READ_CHARACTERS,
    )
    rows = [f"\n- {each.name}{f': {inline(each.gist, 160)}' if each.gist else ''}" for each in found]
    return "".join(["\nThese may bear on it:", *rows]) if rows else ""
