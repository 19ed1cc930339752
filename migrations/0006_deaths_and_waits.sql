-- A call reads `rooms` before these tables. Locking it first lets running calls end, and holds new ones back.
LOCK TABLE rooms;

ALTER TABLE signs_of_life
    -- Its link is started again within seconds for as long as its host runs.
    ADD COLUMN supervised boolean NOT NULL DEFAULT false,
    -- When the socket of such a link was closed from the other end. Null once it is back.
    ADD COLUMN hung_up_at timestamptz,
    -- When its host was found to have been killed. Any later sign of life outweighs this.
    ADD COLUMN died_at timestamptz;
CREATE INDEX hung_up ON signs_of_life (hung_up_at) WHERE hung_up_at IS NOT NULL;

CREATE OR REPLACE VIEW presence AS
SELECT s.room, s.name, s.turn, s.doing, s.active_at, c.connected,
       -- One that has never held a socket can only be judged by its last call.
       c.connected OR (NOT d.dead AND s.process IS NULL AND s.active_at > now() - interval '5 minutes') AS online,
       d.dead OR s.active_at < now() - CASE
           WHEN s.busy AND c.connected THEN greatest(interval '2 hours', make_interval(mins => r.away_minutes))
           ELSE make_interval(mins => r.away_minutes)
       END AS away,
       d.dead
FROM signs_of_life s
JOIN rooms r ON r.id = s.room,
LATERAL (SELECT s.connected_until > now() AND s.turn <> 'gone' AS connected) c,
LATERAL (SELECT (s.died_at >= s.active_at) IS TRUE AND NOT c.connected AS dead) d;

ALTER TABLE waits
    ADD COLUMN since timestamptz NOT NULL DEFAULT now(),
    -- The holder that has been asked for the path.
    ADD COLUMN asked text,
    -- A person has chosen to let the agent wait.
    ADD COLUMN dismissed boolean NOT NULL DEFAULT false;
