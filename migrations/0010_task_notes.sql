-- Constant defaults rewrite no rows, and let a released hub go on inserting.
LOCK TABLE rooms;
ALTER TABLE tasks
    -- Who wrote the note. Empty for one that an earlier hub stored.
    ADD note_by text NOT NULL DEFAULT '',
    -- Agents that were told that it can be claimed, to be told again if it no longer can.
    ADD offered_to text[] NOT NULL DEFAULT '{}';
