-- The marketplace. These tables stay empty unless HUB_MARKET is set, and refer to no room.

CREATE TABLE market_accounts (
    id           integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    name         text NOT NULL,
    folded_name  text NOT NULL UNIQUE,
    -- Both are null for an invited account.
    github_id    bigint UNIQUE,
    github_since timestamptz
);

CREATE TABLE market_secrets (
    hash       text PRIMARY KEY,
    account    integer NOT NULL REFERENCES market_accounts,
    kind       text NOT NULL CHECK (kind IN ('invitation', 'terminal', 'page')),
    -- Of the machine that a terminal is on.
    public_key bytea CHECK ((public_key IS NOT NULL) = (kind = 'terminal')),
    expires_at timestamptz NOT NULL DEFAULT 'infinity'
);
CREATE INDEX market_secrets_by_account ON market_secrets (account);

CREATE TABLE market_jobs (
    id          integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    -- Chosen by the poster's machine, so that posting again after a lost answer makes no second job.
    key         text NOT NULL,
    poster      integer NOT NULL REFERENCES market_accounts,
    poster_key  bytea NOT NULL,
    title       text NOT NULL,
    summary     text NOT NULL,
    tags        text[] NOT NULL,
    files       integer NOT NULL,
    bytes       integer NOT NULL,
    -- The SHA-256 of its hidden tests. Empty if it has none.
    fingerprint text NOT NULL,
    state       text NOT NULL DEFAULT 'open'
                CHECK (state IN ('open', 'picked', 'delivered', 'accepted', 'rejected', 'cancelled')),
    -- The number of the offer that has it, or had it to the end.
    picked      integer CHECK ((picked IS NULL) = (state IN ('open', 'cancelled'))),
    -- When it moves on by itself, or when an ended job's parcels are deleted.
    due         timestamptz,
    reason      text NOT NULL DEFAULT '',
    posted_at   timestamptz NOT NULL DEFAULT now(),
    UNIQUE (poster, key)
);
CREATE INDEX market_jobs_by_due ON market_jobs (due) WHERE due IS NOT NULL;
CREATE INDEX market_jobs_open ON market_jobs (id) WHERE state = 'open';

CREATE TABLE market_offers (
    job        integer NOT NULL REFERENCES market_jobs,
    number     integer NOT NULL,
    helper     integer NOT NULL REFERENCES market_accounts,
    helper_key bytea NOT NULL,
    quote      integer NOT NULL CHECK (quote > 0),
    model      text NOT NULL,
    hours      double precision NOT NULL,
    state      text NOT NULL DEFAULT 'open'
               CHECK (state IN ('open', 'withdrawn', 'picked', 'dropped', 'missed', 'accepted', 'rejected')),
    PRIMARY KEY (job, number)
);
CREATE INDEX market_offers_by_helper ON market_offers (helper);
CREATE UNIQUE INDEX market_offers_one_picked ON market_offers (job) WHERE state IN ('picked', 'accepted', 'rejected');

-- Sealed between a job's poster and its helper. The hub has no key to them.
CREATE TABLE market_parcels (
    job    integer NOT NULL REFERENCES market_jobs,
    kind   text NOT NULL CHECK (kind IN ('brief', 'tests', 'delivery')),
    sealed bytea NOT NULL,
    PRIMARY KEY (job, kind)
);

CREATE TABLE market_ledger (
    job     integer NOT NULL REFERENCES market_jobs,
    account integer NOT NULL REFERENCES market_accounts,
    tokens  integer NOT NULL CHECK (tokens <> 0),
    at      timestamptz NOT NULL DEFAULT now()
);
-- A job has one debit and one credit, so it cannot be paid twice.
CREATE UNIQUE INDEX market_ledger_once ON market_ledger (job, (tokens > 0));
CREATE INDEX market_ledger_by_account ON market_ledger (account);

CREATE FUNCTION market_ledger_balances() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'INSERT' THEN
        RAISE 'An entry of the ledger is never changed.' USING ERRCODE = 'check_violation';
    ELSIF (SELECT sum(tokens) FROM market_ledger WHERE job = NEW.job) <> 0 THEN
        RAISE 'The entries of job % do not sum to zero.', NEW.job USING ERRCODE = 'check_violation';
    END IF;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER market_ledger_balances AFTER INSERT OR UPDATE OR DELETE ON market_ledger
    DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION market_ledger_balances();
