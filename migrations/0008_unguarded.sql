-- Why an agent's edits are not checked, as its link last reported. Empty while they are.
LOCK TABLE rooms;
ALTER TABLE agents ADD unguarded text NOT NULL DEFAULT '';
