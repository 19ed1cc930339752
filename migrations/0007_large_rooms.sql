LOCK TABLE rooms;
-- Each claim of a task ranks decisions by their topics, which cost too much to work out every time.
ALTER TABLE decisions ADD topics tsvector GENERATED ALWAYS AS (topics(what || ' ' || why)) STORED;
-- A page of the board is read without sorting all of it.
CREATE INDEX board_order ON tasks (room, array_position('{claimed,blocked,open,done,cancelled}', status), id);
