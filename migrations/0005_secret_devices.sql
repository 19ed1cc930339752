-- What a person is shown of their browsers and terminals. Each is null in a secret that an earlier hub issued.
LOCK TABLE rooms;
ALTER TABLE secrets
    ADD device_name text,
    ADD created_at  timestamptz,
    ADD used_at     timestamptz,
    -- For an agent's token, the id of the terminal that brought the agent.
    ADD terminal    text;
