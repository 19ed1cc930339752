LOCK TABLE rooms;

CREATE TABLE runners (
    room       text NOT NULL,
    id         text NOT NULL,
    name       text NOT NULL,
    person     text NOT NULL,
    -- The seat that opened it. Ending that terminal ends the runner.
    seat       text NOT NULL REFERENCES secrets ON DELETE CASCADE,
    project    text NOT NULL,
    allow      text NOT NULL,
    max_agents integer NOT NULL,
    open_to    text[] NOT NULL,
    hosts      jsonb NOT NULL,
    PRIMARY KEY (room, id),
    FOREIGN KEY (room, person) REFERENCES people ON DELETE CASCADE
);
CREATE INDEX runners_by_seat ON runners (seat);

ALTER TABLE secrets
    ADD runner text,
    ADD FOREIGN KEY (room, runner) REFERENCES runners ON DELETE CASCADE,
    DROP CONSTRAINT secrets_kind_check,
    ADD CONSTRAINT secrets_kind_check CHECK (kind IN ('seat', 'agent', 'browser', 'link', 'pair', 'runner'));

ALTER TABLE agents ADD runner text NOT NULL DEFAULT '';

-- The person whose action sent the message, which for a notice of the hub's is not its author.
ALTER TABLE receipts ADD caused_by text;

CREATE TABLE base_branches (
    room    text NOT NULL REFERENCES rooms ON DELETE CASCADE,
    project text NOT NULL,
    branch  text NOT NULL,
    PRIMARY KEY (room, project)
);

CREATE TABLE hires (
    room       text NOT NULL,
    name       text NOT NULL,
    -- A name can pass to a later agent, and this cannot.
    key        text NOT NULL,
    runner     text NOT NULL,
    hired_by   text NOT NULL,
    host       text NOT NULL,
    model      text NOT NULL,
    allow      text NOT NULL,
    task       integer,
    retired_by text,
    -- What its runner last said of it.
    status     jsonb NOT NULL,
    PRIMARY KEY (room, name),
    FOREIGN KEY (room, name) REFERENCES agents ON DELETE CASCADE,
    FOREIGN KEY (room, runner) REFERENCES runners ON DELETE CASCADE
);

-- What a runner has yet to take. A prompt's text is here only until then.
CREATE TABLE orders (
    room   text NOT NULL,
    id     integer NOT NULL,
    key    text NOT NULL,
    agent  text NOT NULL,
    action text NOT NULL,
    by     text NOT NULL,
    text   text NOT NULL,
    PRIMARY KEY (room, id),
    FOREIGN KEY (room, agent) REFERENCES hires ON DELETE CASCADE
);

ALTER TABLE approvals
    ADD offers_always boolean NOT NULL DEFAULT false,
    ADD always boolean NOT NULL DEFAULT false,
    -- Null unless it is a question.
    ADD choices text[];

-- A hired agent's process ends whenever it is parked, so that is no death, and being parked is no absence.
CREATE OR REPLACE VIEW presence AS
SELECT s.room, s.name, s.turn, s.doing, s.active_at, c.connected,
       -- One that has never held a socket can only be judged by its last call.
       c.connected OR (NOT d.dead AND s.process IS NULL AND s.active_at > now() - interval '5 minutes') AS online,
       d.dead OR (h.status ->> 'state' IS DISTINCT FROM 'parked' AND s.active_at < now() - CASE
           WHEN s.busy AND c.connected THEN greatest(interval '2 hours', make_interval(mins => r.away_minutes))
           ELSE make_interval(mins => r.away_minutes)
       END) AS away,
       d.dead
FROM signs_of_life s
JOIN rooms r ON r.id = s.room
LEFT JOIN hires h ON (h.room, h.name) = (s.room, s.name),
LATERAL (SELECT s.connected_until > now() AND s.turn <> 'gone' AS connected) c,
LATERAL (SELECT (s.died_at >= s.active_at) IS TRUE AND NOT c.connected AND h.name IS NULL AS dead) d;
