-- What a runner last said of its machine's MCP servers. It holds none of their commands or addresses.
CREATE TABLE connector_reports (
    room         text NOT NULL,
    runner       text NOT NULL,
    connectors   jsonb NOT NULL,
    problems     text[] NOT NULL,
    tried_at     timestamptz NOT NULL,
    -- Those that its person has switched off for hired agents, each as HOST/NAME.
    switched_off text[] NOT NULL DEFAULT '{}',
    -- How often a person has asked for them to be tried again, and which of those the report answers.
    asked        integer NOT NULL DEFAULT 0,
    answered     integer NOT NULL,
    PRIMARY KEY (room, runner),
    FOREIGN KEY (room, runner) REFERENCES runners ON DELETE CASCADE
);

ALTER TABLE runners ADD browser jsonb;

ALTER TABLE hires
    ADD browser boolean NOT NULL DEFAULT false,
    ADD profiles text[] NOT NULL DEFAULT '{}';
