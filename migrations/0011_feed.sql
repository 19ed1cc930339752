-- A call reads `rooms` before these tables. Locking it first lets running calls end, and holds new ones back.
LOCK TABLE rooms;

-- The acknowledgements of agents that have left, with their notes. They are kept apart from `receipts`,
-- where a newcomer with the same name would find them as its own.
CREATE TABLE former_receipts (
    room    text NOT NULL REFERENCES rooms ON DELETE CASCADE,
    message integer NOT NULL,
    agent   text NOT NULL,
    note    text NOT NULL,
    at      timestamptz NOT NULL,
    left_at timestamptz NOT NULL,
    PRIMARY KEY (room, message, agent, at)
);

-- A trigger, so that they are also kept when an older hub removes the agent.
CREATE FUNCTION keep_acknowledgements() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- The join finds nothing while the room itself is being deleted.
    INSERT INTO former_receipts
    SELECT room, message, agent, note, at, clock_timestamp() FROM receipts JOIN rooms ON rooms.id = room
    WHERE room = OLD.room AND agent = OLD.name AND state = 'acknowledged';
    RETURN OLD;
END $$;
CREATE TRIGGER keep_acknowledgements BEFORE DELETE ON agents
    FOR EACH ROW EXECUTE FUNCTION keep_acknowledgements();

-- What happened under a name before its present bearer joined is not theirs.
CREATE INDEX arrivals_and_departures ON events (room, seq)
    WHERE kind IN ('person.joined', 'agent.joined', 'agent.removed');

-- Where a message is in the feed.
CREATE INDEX events_by_message ON events (room, ((frame::json ->> 'id')::integer)) WHERE kind = 'message.sent';

-- Earlier hubs deleted them with the agent, but the events still have them.
WITH departures AS MATERIALIZED (
    SELECT room, seq, frame::json #>> '{agent,name}' AS agent, (frame::json ->> 'at')::timestamptz AS at
    FROM events WHERE kind = 'agent.removed'
), acknowledgements AS MATERIALIZED (
    SELECT room, seq, receipt.* FROM events,
        json_to_recordset(frame::json -> 'receipts') AS receipt (message integer, agent text, note text, at timestamptz)
    WHERE kind = 'message.acknowledged' AND room IN (SELECT room FROM departures)
)
INSERT INTO former_receipts
SELECT a.room, a.message, a.agent, a.note, a.at, min(d.at)
FROM acknowledgements a JOIN departures d ON (d.room, d.agent) = (a.room, a.agent) AND d.seq > a.seq
GROUP BY a.room, a.message, a.agent, a.note, a.at;

-- The last event that each person has had on screen. Apart from people, because it changes without the
-- room's lock.
CREATE TABLE reading_marks (
    room   text NOT NULL,
    person text NOT NULL,
    seq    bigint NOT NULL,
    PRIMARY KEY (room, person),
    FOREIGN KEY (room, person) REFERENCES people ON DELETE CASCADE
);

-- What kept a tool call from running or from ending, if anything did.
ALTER TABLE activity ADD hindrance text;
