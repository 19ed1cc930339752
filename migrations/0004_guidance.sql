-- The room's standing instructions. A constant default rewrites no rows, and lets a released hub go on inserting.
ALTER TABLE rooms ADD guidance text NOT NULL DEFAULT '';
