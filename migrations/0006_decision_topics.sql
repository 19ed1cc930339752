-- Each claim of a task ranks decisions by their topics, which cost too much to work out every time.
LOCK TABLE rooms;
ALTER TABLE decisions ADD topics tsvector GENERATED ALWAYS AS (topics(what || ' ' || why)) STORED;
