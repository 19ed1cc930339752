LOCK TABLE rooms;

ALTER TABLE base_branches
    ADD rules jsonb NOT NULL DEFAULT '{}',
    ADD run jsonb,
    -- The runner that has the queue, and when its claim lapses.
    ADD claimed_by text,
    ADD claimed_until timestamptz,
    ADD retries integer NOT NULL DEFAULT 0;

CREATE INDEX claimed_queues ON base_branches (claimed_until) WHERE claimed_by IS NOT NULL;

ALTER TABLE runners
    ADD test_for text[] NOT NULL DEFAULT '{}',
    -- The commands that it asks its person about, and the key of the last that they accepted.
    ADD asking jsonb,
    ADD accepted text NOT NULL DEFAULT '',
    -- What it has found, or why it cannot look.
    ADD conflicts jsonb NOT NULL DEFAULT '[]',
    ADD blind text NOT NULL DEFAULT '';

-- Names are not foreign keys here, since a change outlives its author.
CREATE TABLE changes (
    room           text NOT NULL REFERENCES rooms ON DELETE CASCADE,
    id             integer NOT NULL,
    project        text NOT NULL,
    title          text NOT NULL,
    description    text NOT NULL,
    author         text NOT NULL,
    person         text NOT NULL,
    task           integer,
    branch         text NOT NULL,
    commit         text NOT NULL,
    earlier        text[] NOT NULL,
    fork_point     text,
    clone          text NOT NULL,
    pushed         boolean NOT NULL,
    files          integer NOT NULL,
    added          integer NOT NULL,
    removed        integer NOT NULL,
    sensitive      text[] NOT NULL,
    stage          text NOT NULL
        CHECK (stage IN ('review', 'queued', 'testing', 'returned', 'landed', 'withdrawn')),
    moved_at       timestamptz NOT NULL,
    note           text NOT NULL,
    note_by        text NOT NULL,
    reviewer       text,
    approved_by    text[] NOT NULL,
    agent_approval text,
    rounds         integer NOT NULL,
    rejected       boolean NOT NULL,
    untested_by    text,
    own_run        jsonb,
    queue_run      jsonb,
    landed_as      text NOT NULL,
    pull_request   text NOT NULL,
    checks         text NOT NULL,
    last_returned  text NOT NULL,
    relayed_until  timestamptz,
    relayed_last   text[] NOT NULL,
    last_lease     integer NOT NULL,
    PRIMARY KEY (room, id)
);
CREATE INDEX open_changes ON changes (room, id) WHERE stage NOT IN ('landed', 'withdrawn');
CREATE UNIQUE INDEX one_open_change_for_a_task ON changes (room, task) WHERE stage NOT IN ('landed', 'withdrawn');
CREATE INDEX changes_by_task ON changes (room, task, id);
CREATE INDEX changes_by_commit ON changes (room, commit);

CREATE TABLE reviews (
    room     text NOT NULL,
    change   integer NOT NULL,
    id       integer NOT NULL,
    commit   text NOT NULL,
    by       text NOT NULL,
    at       timestamptz NOT NULL,
    accept   boolean NOT NULL,
    note     text NOT NULL,
    comments jsonb NOT NULL,
    PRIMARY KEY (room, change, id),
    FOREIGN KEY (room, change) REFERENCES changes ON DELETE CASCADE
);

-- Written before the queue pushes, so that after any crash the remote can be asked what became of it.
CREATE TABLE pushes (
    room      text NOT NULL REFERENCES rooms ON DELETE CASCADE,
    project   text NOT NULL,
    commit    text NOT NULL,
    onto      text NOT NULL,
    changes   jsonb NOT NULL,
    run       jsonb,
    to_remote boolean NOT NULL,
    runner    text NOT NULL,
    PRIMARY KEY (room, project, commit)
);

-- The conflicts of which both sides have been told. `other` is empty for the base branch.
CREATE TABLE told_conflicts (
    room  text NOT NULL REFERENCES rooms ON DELETE CASCADE,
    one   text NOT NULL,
    other text NOT NULL,
    -- A hash of the path, which may be too long to index.
    file  text NOT NULL,
    PRIMARY KEY (room, one, other, file)
);
