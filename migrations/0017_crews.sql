LOCK TABLE rooms;

-- Names are not foreign keys here, since a crew's record outlives its agents.
CREATE TABLE crews (
    room         text NOT NULL REFERENCES rooms ON DELETE CASCADE,
    id           integer NOT NULL,
    project      text NOT NULL,
    person       text NOT NULL,
    title        text NOT NULL,
    goal         text NOT NULL,
    machines     text[] NOT NULL,
    hosts        text[] NOT NULL,
    size         integer NOT NULL,
    check_in     text NOT NULL,
    thrifty      boolean NOT NULL,
    budget       jsonb NOT NULL,
    branch       text NOT NULL,
    lead         text NOT NULL,
    stage        text NOT NULL
        CHECK (stage IN ('planning', 'proposed', 'working', 'closing', 'delivered', 'finished', 'cancelled')),
    stopped      text NOT NULL,
    stopped_by   text NOT NULL,
    plan         text NOT NULL,
    report       text NOT NULL,
    change       integer,
    started_at   timestamptz NOT NULL,
    ended_at     timestamptz,
    PRIMARY KEY (room, id)
);

-- Every agent that a crew has had.
CREATE TABLE crew_members (
    room     text NOT NULL,
    key      text NOT NULL,
    crew     integer NOT NULL,
    name     text NOT NULL,
    role     text NOT NULL,
    host     text NOT NULL,
    runner   text NOT NULL,
    task     integer,
    hired_at timestamptz NOT NULL,
    tokens   bigint NOT NULL,
    cost     double precision,
    progress text NOT NULL,
    nudges   integer NOT NULL,
    failure  text NOT NULL,
    -- When a person last wrote to it, which answers whatever it had asked before.
    spoken_to_at timestamptz,
    PRIMARY KEY (room, key),
    FOREIGN KEY (room, crew) REFERENCES crews ON DELETE CASCADE
);
CREATE INDEX members_of_a_crew ON crew_members (room, crew);

ALTER TABLE agents
    ADD crew integer,
    ADD role text NOT NULL DEFAULT '',
    ADD crew_branch text NOT NULL DEFAULT '';

ALTER TABLE hires
    ADD role text NOT NULL DEFAULT '',
    ADD crew_branch text NOT NULL DEFAULT '',
    ADD stopped_by text;

ALTER TABLE tasks ADD crew integer, ADD draft boolean NOT NULL DEFAULT false;
CREATE INDEX tasks_of_a_crew ON tasks (room, crew) WHERE crew IS NOT NULL;

ALTER TABLE leases ADD crew integer;

ALTER TABLE changes
    ADD crew integer,
    ADD crew_branch text NOT NULL DEFAULT '',
    ADD for_person boolean NOT NULL DEFAULT false;
CREATE INDEX changes_of_a_crew ON changes (room, crew) WHERE crew IS NOT NULL;

ALTER TABLE pushes ADD crew_branch text NOT NULL DEFAULT '';
