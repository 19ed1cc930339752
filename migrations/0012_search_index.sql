-- The hub fills these from the events, after it has started, so this takes an instant whatever a room's size.
-- The indexes on `words(...)` stay for the released hub, which searches with them.

-- How far each room is indexed. Deleting a row has its room indexed again.
CREATE TABLE search_progress (
    room      text PRIMARY KEY REFERENCES rooms ON DELETE CASCADE,
    seq       bigint NOT NULL DEFAULT 0,
    tool_call bigint NOT NULL DEFAULT 0
);

-- One text of one record. A long text takes several chunks.
CREATE TABLE search_entries (
    room  text NOT NULL REFERENCES search_progress ON DELETE CASCADE,
    kind  text COLLATE "C" NOT NULL,
    id    bigint NOT NULL,
    part  text COLLATE "C" NOT NULL,
    chunk integer NOT NULL,
    seq   bigint NOT NULL,
    at    timestamptz NOT NULL,
    by    text NOT NULL,
    label text NOT NULL,
    text  text NOT NULL,
    words tsvector NOT NULL,
    PRIMARY KEY (room, kind, id, part, chunk)
);
-- Every search reads the whole list of pending insertions, so it is kept short.
CREATE INDEX search_words ON search_entries USING gin (words) WITH (gin_pending_list_limit = 256);
CREATE INDEX searchable_tool_calls_by_age ON search_entries (at) WHERE kind = 'tool';
