-- Each of these columns holds only the values that released hubs and clients can read.
--
-- NOT VALID checks new and changed rows and skips the scan of old ones, so each lock is held for an instant
-- whatever the table's size. Postgres prepares a check for each statement, and an array is cheaper than IN.

-- A call reads `rooms` before these tables. Locking it first lets running calls end, and holds new ones back.
LOCK TABLE rooms;

ALTER TABLE agents ADD CONSTRAINT agents_host_check
    CHECK (host = ANY('{claude-code,codex,other}')) NOT VALID;
ALTER TABLE knocks ADD CONSTRAINT knocks_host_check
    CHECK (host = ANY('{claude-code,codex,other}')) NOT VALID;
ALTER TABLE signs_of_life ADD CONSTRAINT signs_of_life_turn_check
    CHECK (turn = ANY('{working,needs_you,idle,gone}')) NOT VALID;
ALTER TABLE approvals ADD CONSTRAINT approvals_state_check
    CHECK (state = ANY('{waiting,allowed,denied}')) NOT VALID;
ALTER TABLE messages ADD CONSTRAINT messages_kind_check
    CHECK (kind = ANY('{normal,question,urgent,request}')) NOT VALID;
ALTER TABLE messages ADD CONSTRAINT messages_by_kind_check
    CHECK (by_kind = ANY('{person,agent,hub}')) NOT VALID;
ALTER TABLE messages ADD CONSTRAINT messages_status_check
    CHECK (status = ANY('{open,settled,withdrawn}')) NOT VALID;
ALTER TABLE receipts ADD CONSTRAINT receipts_state_check
    CHECK (state = ANY('{sent,seen,acknowledged,waived}')) NOT VALID;
ALTER TABLE tasks ADD CONSTRAINT tasks_status_check
    CHECK (status = ANY('{open,claimed,blocked,done,cancelled}')) NOT VALID;
ALTER TABLE handovers ADD CONSTRAINT handovers_reach_check
    CHECK (reach = ANY('{uncommitted,unpushed,pushed}')) NOT VALID;
ALTER TABLE proposals ADD CONSTRAINT proposals_status_check
    CHECK (status = ANY('{open,accepted,rejected,withdrawn,stale}')) NOT VALID;
ALTER TABLE decisions ADD CONSTRAINT decisions_status_check
    CHECK (status = ANY('{proposed,approved,rejected,replaced}')) NOT VALID;
ALTER TABLE access ADD CONSTRAINT access_status_check
    CHECK (status = ANY('{asked,granted,denied,revoked}')) NOT VALID;
ALTER TABLE consults ADD CONSTRAINT consults_status_check
    CHECK (status = ANY('{sitting,finished,failed,cancelled,accepted,rejected}')) NOT VALID;
