-- The room's last message when a person took their seat. Any before it that name them were for an earlier bearer.
LOCK TABLE rooms;
ALTER TABLE people ADD seated_after bigint NOT NULL DEFAULT 0;
