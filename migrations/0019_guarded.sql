-- When an agent's edits are checked, as its link has reported it. Empty until it has.

ALTER TABLE agents ADD guarded text NOT NULL DEFAULT '';
