-- `host` keeps the three values that released hubs and clients know. Any other host is stored as 'other',
-- with its name here. A constant default rewrites no rows, and lets a released hub go on inserting.
LOCK TABLE rooms;
ALTER TABLE agents ADD other_host text NOT NULL DEFAULT '';
ALTER TABLE knocks ADD other_host text NOT NULL DEFAULT '';
