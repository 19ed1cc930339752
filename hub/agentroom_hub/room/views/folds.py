"""Tool calls and changes of leases, which the feed folds into a line between one entry and the next."""

from msgspec import Struct

from agentroom_hub.protocol.events import LeaseEvent
from agentroom_hub.protocol.frames import read_frame
from agentroom_hub.protocol.records import Activity
from agentroom_hub.room.core.act import Act

SHOWN = 20
LEASE_KINDS = ["lease.taken", "lease.ended"]
# One change can name thousands of leases. Past this much, older changes are only counted.
_LEASE_BYTES = 1024 * 1024


class FeedToolCalls(Struct):
    """One agent's tool calls between an entry and the next."""

    follows: int
    agent: str
    first: int
    count: int
    latest: list[Activity]

    @property
    def key(self) -> str:
        return f"run-{self.first}"


class FeedLeaseChanges(Struct):
    """All leases that were taken or ended between an entry and the next."""

    follows: int
    count: int
    latest: list[LeaseEvent]

    @property
    def key(self) -> str:
        return f"leases-{self.follows}"


async def tool_calls(act: Act, seqs: list[int], before: int, agent: str | None = None) -> list[FeedToolCalls]:
    return await act.rows(
        FeedToolCalls,
        """SELECT follows, agent, first, count,
                  (SELECT json_agg(a ORDER BY id) FROM activity a WHERE room = r.room AND id = ANY(ids)
                  ) AS latest
           FROM (SELECT room, (%(seqs)s::bigint[])[width_bucket(after, %(seqs)s::bigint[])] AS follows, agent,
                        min(id) AS first, count(*), (array_agg(id ORDER BY id DESC))[:%(limit)s] AS ids
                 FROM activity
                 WHERE room = %(room)s AND after >= %(first)s AND after < %(before)s
                   AND agent = coalesce(%(agent)s, agent)
                 GROUP BY 1, 2, 3) r""",
        seqs=seqs,
        limit=SHOWN,
        first=seqs[0],
        before=before,
        agent=agent,
    )


async def lease_changes(
    act: Act, seqs: list[int], before: int, agent: str | None = None
) -> list[FeedLeaseChanges]:
    rows = await act.fetch(
        f"""WITH stretches AS (
                SELECT (%(seqs)s::bigint[])[width_bucket(seq, %(seqs)s::bigint[])] AS follows, count(*),
                       (array_agg(seq ORDER BY seq DESC))[:%(limit)s] AS latest
                FROM events
                WHERE room = %(room)s AND seq > %(first)s AND seq < %(before)s AND kind = ANY(%(kinds)s)
                  {"AND frame::json ->> 'by' = %(agent)s" if agent else ""}
                GROUP BY 1)
            SELECT follows, count, CASE
                       WHEN sum(octet_length(frame)) OVER (ORDER BY change DESC) <= {_LEASE_BYTES} THEN frame
                   END AS frame
            FROM stretches, unnest(latest) AS change,
                 LATERAL (SELECT frame FROM events WHERE room = %(room)s AND seq = change LIMIT 1) event
            ORDER BY change""",
        seqs=seqs,
        limit=SHOWN,
        first=seqs[0],
        before=before,
        kinds=LEASE_KINDS,
        agent=agent,
    )
    folds = {row["follows"]: FeedLeaseChanges(row["follows"], row["count"], []) for row in rows}
    for row in rows:
        if row["frame"] and isinstance(change := read_frame(row["frame"]), LeaseEvent):
            folds[row["follows"]].latest.append(change)
    return list(folds.values())
