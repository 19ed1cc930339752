LOCK TABLE rooms;

-- A row is a draft, which only its person sees, until it has a card.
CREATE TABLE playbooks (
    room       text NOT NULL REFERENCES rooms ON DELETE CASCADE,
    id         integer NOT NULL,
    key        text NOT NULL,
    person     text NOT NULL,
    project    text NOT NULL,
    -- The agent that it was made from, and that agent's host.
    agent      text NOT NULL,
    host       text NOT NULL,
    draft      text NOT NULL,
    card       jsonb,
    version    integer NOT NULL,
    first_time jsonb NOT NULL,
    PRIMARY KEY (room, id)
);

CREATE TABLE playbook_runs (
    room          text NOT NULL,
    id            integer NOT NULL,
    playbook      integer NOT NULL,
    person        text NOT NULL,
    agent         text NOT NULL,
    -- The key of that agent's hire.
    key           text NOT NULL,
    card          jsonb NOT NULL,
    inputs        jsonb NOT NULL,
    stage         text NOT NULL
        CHECK (stage IN ('working', 'review', 'checking', 'stuck', 'finished', 'cancelled')),
    part          integer NOT NULL,
    note          text NOT NULL,
    nudges        integer NOT NULL,
    checks        integer NOT NULL,
    failed_checks integer NOT NULL,
    newly_allowed text[] NOT NULL,
    tally         jsonb NOT NULL,
    started_at    timestamptz NOT NULL,
    ended_at      timestamptz,
    PRIMARY KEY (room, id),
    FOREIGN KEY (room, playbook) REFERENCES playbooks ON DELETE CASCADE
);
CREATE INDEX runs_of_a_playbook ON playbook_runs (room, playbook, id);
CREATE INDEX open_playbook_runs ON playbook_runs (room) WHERE ended_at IS NULL;
