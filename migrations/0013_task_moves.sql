-- When a task's status last changed, by which the board orders finished work. A trigger sets it, so that it
-- is also right for a released hub's writes.
LOCK TABLE rooms;
ALTER TABLE tasks ADD moved_at timestamptz;

CREATE FUNCTION set_moved_at() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.moved_at = clock_timestamp();
    RETURN NEW;
END $$;
CREATE TRIGGER task_moved BEFORE UPDATE ON tasks FOR EACH ROW
    WHEN (OLD.status <> NEW.status) EXECUTE FUNCTION set_moved_at();
